// What `start` and `doctor` try for real before they rely on it.
import type { Env } from '../store/home';
import type { Endpoint } from '../store/settings/model';
import type { EndpointProbe } from '../activities/provider/probe';

export { proveSandbox } from '../activities/sandbox/prove';
export type { EndpointProbe };

/** The model client is slow to load, and `start` has no use for it. */
export async function probeEndpoint(endpoint: Endpoint, env: Env): Promise<EndpointProbe> {
  return (await import('../activities/provider/probe')).probe(endpoint, env);
}
