// Telling from a provider's error whether to wait, to send less or to stop.
import { z } from 'zod';
import type { Fault } from './transcript';

export type Diagnosis = Pick<Fault, 'kind' | 'message'> & Partial<Pick<Fault, 'retryAfterMs'>>;

const label = z.union([z.string(), z.number()]).transform(String).catch('');

const ErrorFields = z.object({
  message: label,
  detail: label,
  code: label,
  type: label,
  status_code: label,
  metadata: z.object({ raw: label, error_type: label }).catch({ raw: '', error_type: '' }),
});

const OVERFLOW = new RegExp(
  [
    'context_length_exceeded',
    'exceed_context_size_error',
    'maximum context length is',
    'exceed the configured limit',
    'exceeds? the (available )?context (window|size)',
    'exceed context limit',
    'prompt is too long',
    'input token count.{0,100}exceeds the maximum',
    'longer than the context length',
  ].join('|'),
  'i',
);
/** This is matched against codes and never prose, since Gemini's per-minute limit also speaks of an exceeded quota. */
const NO_CREDIT = /insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded/;

/** Reads an HTTP error, whose `body` is JSON or else text. */
export function diagnoseStatus(
  status: number,
  body: unknown,
  headers: Headers,
  { bare429IsFinal }: { bare429IsFinal?: boolean },
): Diagnosis {
  const { words, codes } = readError(body);
  const retryAfterMs = waitInHeaders(headers) ?? waitInBody(body);
  const location = headers.get('location');
  const message = `HTTP ${status}: ${location ? `redirected to ${location}` : words || 'no reason given'}`;
  const needsStatedWait = status === 402 || (status === 429 && bare429IsFinal);
  const isTransient = needsStatedWait ? retryAfterMs !== null : isTransientStatus(status);
  return { kind: kindOf(words, codes, isTransient), message, retryAfterMs };
}

/** Reads an error that came under the status 200. Once the model has begun to answer, the request itself was acceptable. */
export function diagnoseBodyError(error: unknown, answerBegan: boolean): Diagnosis {
  const { words, codes, status } = readError(error);
  const isTransient = answerBegan || status === undefined || isTransientStatus(status);
  return { kind: kindOf(words, codes, isTransient), message: words, retryAfterMs: waitInBody(error) };
}

function kindOf(words: string, codes: string, isTransient: boolean): Fault['kind'] {
  if (OVERFLOW.test(`${codes} ${words}`)) return 'overflow';
  if (NO_CREDIT.test(codes)) return 'final';
  // Groq refuses the model's own malformed call with a 400; the next answer may be fine.
  return isTransient || codes.includes('tool_use_failed') ? 'transient' : 'final';
}

function isTransientStatus(status: number): boolean {
  return status >= 500 || [408, 409, 429].includes(status);
}

function readError(body: unknown): { words: string; codes: string; status?: number } {
  // Gemini wraps its envelope in an array; vLLM and some gateways send none.
  const envelope = (Array.isArray(body) ? body[0] : body) as { error?: unknown } | null | undefined;
  const error = envelope?.error ?? envelope ?? '';
  const parsed = ErrorFields.safeParse(error);
  if (!parsed.success)
    return { words: String(error).replace(/<\/?(!doctype|[a-z])[^<>]*>/gi, ' '), codes: '' };

  const { message, detail, code, type, status_code, metadata } = parsed.data;
  return {
    words: [message, detail, metadata.raw].filter(Boolean).join(': ') || JSON.stringify(error),
    codes: `${code} ${type} ${metadata.error_type}`,
    status: [code, status_code].map(Number).find((status) => status >= 400 && status < 600),
  };
}

function waitInHeaders(headers: Headers): number | null {
  const after = headers.get('retry-after') ?? '';
  const readings = [
    parseFloat(headers.get('retry-after-ms') ?? ''),
    parseFloat(after) * 1000,
    Date.parse(after) - Date.now(),
  ];
  const wait = readings.find(Number.isFinite);
  return wait === undefined ? null : Math.max(0, Math.round(wait));
}

/** Gemini names its wait deep in the body, which OpenRouter in turn quotes as a string. */
function waitInBody(body: unknown): number | null {
  const seconds = /retryDelay\W+(\d+(?:\.\d+)?)s/.exec(JSON.stringify(body ?? ''))?.[1];
  return seconds ? Math.round(Number(seconds) * 1000) : null;
}
