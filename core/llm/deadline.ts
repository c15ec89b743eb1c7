/** Ends a call when it has made no progress for a while, or when the caller aborts. */
export class Deadline {
  private readonly controller = new AbortController();
  private readonly abort = (): void => this.controller.abort(new Error('The call was stopped.'));
  private timer: NodeJS.Timeout | undefined;
  readonly signal = this.controller.signal;
  /** Rejects with the reason, for steps that do not heed the signal. */
  readonly passed = new Promise<never>((_, reject) =>
    this.signal.addEventListener('abort', () => reject(this.signal.reason)),
  );

  constructor(private readonly caller: AbortSignal) {
    this.passed.catch(() => {});
    caller.addEventListener('abort', this.abort);
  }

  /** Allows `ms` from now for `awaited` to come. */
  expect(awaited: string, ms: number): void {
    clearTimeout(this.timer);
    if (this.signal.aborted) return;
    this.timer = setTimeout(() => this.controller.abort(new Error(`no ${awaited} for ${ms / 1000} s`)), ms);
  }

  release(): void {
    clearTimeout(this.timer);
    this.caller.removeEventListener('abort', this.abort);
  }
}
