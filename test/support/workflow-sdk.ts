// As much of `@temporalio/workflow` as it takes to run the workflow's own code as plain functions.
import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';

/** Holds `{ activities, handlers, scope }`. */
export const runs = new AsyncLocalStorage();
const CANCELLED = new Error('Cancelled');

export const isCancellation = (error) => error === CANCELLED;

function throwIfCancelled() {
  if (runs.getStore().scope.cancelled) throw CANCELLED;
}

export class CancellationScope {
  static current = () => ({ cancelRequested: new Promise(() => {}) });
  static nonCancellable = (work) => work();
  cancelled = false;
  run = (work) => runs.run({ ...runs.getStore(), scope: this }, work);
  cancel = () => (this.cancelled = true);
}

export async function condition(isMet) {
  while (!isMet()) {
    await sleep(10, null, { ref: false });
    throwIfCancelled();
  }
}

/** Arguments and results are copied, as they are on their way through the server. */
async function execute(name, args) {
  throwIfCancelled();
  const copy = (value) => value && JSON.parse(JSON.stringify(value));
  const result = await runs.getStore().activities[name](...copy(args));
  throwIfCancelled();
  return copy(result);
}

const activity = (name) =>
  Object.assign((...args) => execute(name, args), { executeWithOptions: (_, args) => execute(name, args) });

export const proxyActivities = () => new Proxy({}, { get: (_, name) => activity(name) });
export const proxyLocalActivities = proxyActivities;
export const ActivityCancellationType = {};

export const setHandler = ({ name }, handler) => runs.getStore().handlers.set(name, handler);
export const workflowInfo = () => ({ historyLength: 0 });

const ignored = () => {};
export { ignored as setDefaultSignalHandler, ignored as setCurrentDetails, ignored as upsertMemo };
