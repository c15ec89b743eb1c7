// What `start` and `doctor` try for real before they rely on it.
import type { Endpoint } from '../core/inputs/settings/model';
import type { EndpointProbe } from '../core/llm/probe';
import type { Env } from '../core/system/home';

export { proveSandbox } from '../core/sandbox/bubblewrap/prove';
export type { EndpointProbe };

/** The model client is slow to load, and `start` has no use for it. */
export async function probeEndpoint(endpoint: Endpoint, env: Env): Promise<EndpointProbe> {
  return (await import('../core/llm/probe')).probe(endpoint, env);
}
