/** Wraps `make` so that it runs once for each distinct list of arguments, compared as JSON. */
export function memoised<Args extends unknown[], T>(make: (...args: Args) => T): (...args: Args) => T {
  const made = new Map<string, T>();
  return (...args) => {
    const key = JSON.stringify(args);
    if (!made.has(key)) made.set(key, make(...args));
    return made.get(key) as T;
  };
}
