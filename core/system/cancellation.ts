// Lets a step cut whatever it starts, however deep, without a signal in every signature.
import { AsyncLocalStorage } from 'node:async_hooks';

const scope = new AsyncLocalStorage<AbortSignal>();

/** Runs `work` so that each git call and copy within it ends once `signal` is aborted. */
export function cancellable<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return scope.run(signal, work);
}

export function currentSignal(): AbortSignal | undefined {
  return scope.getStore();
}
