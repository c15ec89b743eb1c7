import { bubblewrap } from './bubblewrap';
import { none } from './none';
import type { Sandbox } from './sandbox';

/** Picks the back end for a session's `sandbox` setting. Nothing else chooses between them. */
export function sandboxFor(limits: { sandbox: boolean }): Sandbox {
  return limits.sandbox ? bubblewrap : none;
}
