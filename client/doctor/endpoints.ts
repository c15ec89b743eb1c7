import { isDeepStrictEqual } from 'node:util';
import type { Endpoint, Settings } from '../../core/inputs/settings/model';
import { TilthError } from '../../core/system/errors';
import type { Env } from '../../core/system/home';
import { counted } from '../../core/text/format';
import { type EndpointProbe, probeEndpoint } from '../../worker/probes';
import { examine, type Finding, skipped } from './finding';

type Role = 'worker' | 'evaluator';

/** What the settings of each role are called. */
const NAMES = {
  worker: { url: 'TILTH_BASE_URL', key: 'TILTH_API_KEY', prefix: 'TILTH_WORKER' },
  evaluator: { url: 'TILTH_EVALUATOR_BASE_URL', key: 'TILTH_EVALUATOR_API_KEY', prefix: 'TILTH_EVALUATOR' },
};

export function checkEndpoint(role: Role, settings: Settings, env: Env): Finding | Promise<Finding> {
  const endpoint = settings[role];
  if (role === 'evaluator' && isDeepStrictEqual(endpoint, settings.worker)) {
    return skipped(role, "The same as the worker's.");
  }
  return examine(role, async () => {
    const { failure, price, window } = await probeEndpoint(endpoint, env);
    const model = `${endpoint.model} at ${new URL(endpoint.baseUrl).host}`;
    if (failure) {
      throw new TilthError(`${model} made no tool call.`, {
        details: [failure.message],
        hint: remedy(role, failure),
      });
    }
    return {
      summary: `${model} made a tool call.`,
      details: [priceLine(role, price), windowLine(endpoint, window)],
    };
  });
}

function remedy(role: Role, { kind, message }: NonNullable<EndpointProbe['failure']>): string {
  const { url, key, prefix } = NAMES[role];
  if (kind === 'unreachable') return `Check ${url}, that its server is running, and your proxy settings.`;
  if (kind === 'transient') return 'This usually passes. Run `tilth doctor` again in a minute.';
  if (kind === 'overflow') return 'Start the server with a larger context window.';
  if (kind === 'no_tool_call') {
    return `Set ${prefix}_MODEL to a model that can call tools. A local server may need a flag for them; see docs/providers.md.`;
  }
  if (/^HTTP 40[123]/.test(message))
    return `Check ${key}, and that its account has credit and may use this model.`;
  return `Check ${url} (most end in /v1), ${prefix}_MODEL, ${key} and ${prefix}_EXTRA_BODY with \`tilth config\`.`;
}

function priceLine(role: Role, { input, output, source }: EndpointProbe['price']): string {
  const rates = `$${Number(input.toFixed(4))} in and $${Number(output.toFixed(4))} out per million tokens`;
  const setting = `${NAMES[role].prefix}_PRICE`;
  const line = {
    setting: `${rates}, from your settings`,
    table: `up to ${rates}, from the price table`,
    free: `free, as an unknown model on loopback; ${setting} sets one`,
    assumed: `unknown, so a high ${rates} is assumed; ${setting} sets the real one`,
  }[source];
  return `Price: ${line}.`;
}

function windowLine({ contextTokens }: Endpoint, window: number): string {
  const origin =
    contextTokens === null ? '; TILTH_CONTEXT_TOKENS sets another' : ', from TILTH_CONTEXT_TOKENS';
  return `Window: ${counted(window, 'token')}${origin}.`;
}
