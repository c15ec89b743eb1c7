import type { Endpoint } from '../inputs/settings/model';
import { dialectOf } from './dialects';
import type { ModelRequest } from './types';

/** Every name under which some server takes an output limit. */
const LIMIT_FIELDS = ['max_tokens', 'max_completion_tokens', 'max_output_tokens', 'n_predict'];

/** The output limit that the user's extra body asks for. */
export function ownOutputLimit({ extraBody }: Endpoint): number | null {
  const limits = LIMIT_FIELDS.map((field) => Math.floor(Number(extraBody[field]))).filter(
    (limit) => limit > 0,
  );
  return limits.length > 0 ? Math.min(...limits) : null;
}

/** The conversation goes in by reference and unchanged, so its prefix stays cacheable. */
export function requestBody(endpoint: Endpoint, request: ModelRequest): Record<string, unknown> {
  const dialect = dialectOf(endpoint);
  const body: Record<string, unknown> = {
    stream: true,
    stream_options: { include_usage: true },
    ...dialect.requestDefaults?.(request),
    ...endpoint.extraBody,
  };

  // Spend was reserved for one answer of this length from this model, so the extra body changes none of them.
  const dropped = [
    ...LIMIT_FIELDS,
    'n',
    'tools',
    ...Object.keys(body).filter((field) => body[field] === null),
  ];
  // Providers refuse options for a feature that is not in use.
  if (!body.stream) dropped.push('stream_options');
  if (request.tools.length === 0) dropped.push('tool_choice', 'parallel_tool_calls');
  for (const field of dropped) delete body[field];

  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: 'function',
    function: { name, description, parameters },
  }));
  return {
    ...body,
    model: endpoint.model,
    [dialect.limitField]: Math.min(request.maxOutputTokens, ownOutputLimit(endpoint) ?? Infinity),
    ...(tools.length > 0 && { tools }),
    messages: request.messages,
  };
}
