// `start` and `doctor` try the sandbox and the endpoints for real before they rely on them.
import type { Endpoint } from '../core/inputs/settings/model';
import type { EndpointProbe } from '../core/llm/probe';
import { sandboxFor } from '../core/sandbox';
import type { Env } from '../core/system/home';

export type { EndpointProbe };

export const proveSandbox = sandboxFor({ sandbox: true }).prove;

/** The model client is loaded late, since it is slow to load and `start` has no use for it. */
export async function probeEndpoint(endpoint: Endpoint, env: Env): Promise<EndpointProbe> {
  return (await import('../core/llm/probe')).probe(endpoint, env);
}
