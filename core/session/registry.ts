interface Running {
  controller: AbortController;
  isCut: () => boolean;
  ended: Promise<unknown>;
}

/**
 * A session's steps in flight, one at a time in each lane.
 *
 * A step belongs to the worker, not to the activity attempt that asked for it. Temporal cancels an
 * attempt when the server is merely down, so only `isCut`, which looks at the record, aborts a step.
 * A later attempt waits here for the earlier one, and then finds the work in the record.
 */
export class Registry {
  private readonly lanes = new Map<string, Running>();
  private lastEnded = performance.now();

  async run<T>(lane: string, isCut: () => boolean, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    for (let ahead = this.lanes.get(lane); ahead; ahead = this.lanes.get(lane)) await ahead.ended;
    const controller = new AbortController();
    const result = Promise.resolve()
      .then(() => work(controller.signal))
      .finally(() => {
        this.lanes.delete(lane);
        this.lastEnded = performance.now();
      });
    this.lanes.set(lane, { controller, isCut, ended: result.catch(() => undefined) });
    return result;
  }

  /** Keeps `work` apart from other work under the same name. */
  exclusive<T>(name: string, work: () => Promise<T>): Promise<T> {
    return this.run(name, () => false, work);
  }

  /** The time since the last step ended, or 0 while any is in flight. */
  get idleMs(): number {
    return this.lanes.size > 0 ? 0 : performance.now() - this.lastEnded;
  }

  /** Aborts the steps that the record has called off, or all of them. */
  cut(all = false): void {
    for (const { controller, isCut } of this.lanes.values()) if (all || isCut()) controller.abort();
  }

  /** Resolves when the steps now in flight have ended: all, or those that have been aborted. */
  async ended(which: 'all' | 'aborted'): Promise<void> {
    const awaited = [...this.lanes.values()].filter(
      ({ controller }) => which === 'all' || controller.signal.aborted,
    );
    await Promise.all(awaited.map(({ ended }) => ended));
  }
}
