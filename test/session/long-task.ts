import { submit } from '../support/script';

export const sizeOf = ({ messages }) => JSON.stringify(messages).length;

/** Compaction changes a conversation's length, so this counts its own replies. */
export function replies(count, entry) {
  let given = 0;
  return () => (++given < count ? entry(given) : submit());
}
