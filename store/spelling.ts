import { closest, distance } from 'fastest-levenshtein';

/** The known name that `typed` is most likely a slip for, if any is within two letters of it. */
export function nearMiss(typed: string, known: readonly string[]): string | null {
  const nearest = closest(typed, known);
  return distance(typed, nearest) <= 2 ? nearest : null;
}
