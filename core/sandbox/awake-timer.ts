const TICK_MS = 100;
/** A tick that comes later than this was held up by the machine sleeping, or by this process being stopped. */
const LONGEST_TICK_MS = 1000;

/** Calls `expire` after `ms` of waking time. Returns a function that stops the timer. */
export function awakeTimer(ms: number, expire: () => void): () => void {
  let left = ms;
  let last = performance.now();
  const ticker = setInterval(() => {
    const now = performance.now();
    left -= Math.min(now - last, LONGEST_TICK_MS);
    last = now;
    if (left > 0) return;
    clearInterval(ticker);
    expire();
  }, TICK_MS);
  return () => clearInterval(ticker);
}
