// One call to a Chat Completions endpoint.
import { text } from 'node:stream/consumers';
import OpenAI from 'openai';
import type { Endpoint } from '../../inputs/settings/model';
import { codeOf, messageOf } from '../../system/errors';
import type { Env } from '../../system/home';
import { MASK, masked } from '../../text/api-keys';
import { hostOf, isOnLoopback } from '../endpoint';
import { diagnoseBodyError, diagnoseStatus, type Diagnosis } from '../faults';
import { bytesOf } from '../size';
import { limited, replyLimits, type ReplyLimits, Runaway, serverSentEvents } from '../stream';
import type { Completion, Fault, ModelRequest, Usage } from '../transcript';
import { Deadline, fetchFor, HttpError, type Sending } from '../transport';
import { dialectOf } from './dialects';
import { Draft } from './draft';
import { toCompletion } from './reply';
import { requestBody } from './request';
import { Chunk, parseJson } from './wire';

export interface Timeouts {
  connectMs: number;
  /** The longest wait for more of the reply. Keep-alives and empty events add nothing to it. */
  stallMs: number;
}

const HOSTED: Timeouts = { connectMs: 10_000, stallMs: 10 * 60_000 };
/** A local server may read a long prompt on a CPU, and holds back a tool call until it is whole. */
const LOCAL: Timeouts = { ...HOSTED, stallMs: 30 * 60_000 };
/** Reading on to the end of the body keeps the connection for the next call. */
const AFTER_DONE_MS = 1000;
const MESSAGE_CHARACTERS = 1000;
/** The longest that a timer can wait. `Deadline` keeps the real limits. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;
const TYPICAL_BYTES_PER_TOKEN = 4;

class NotAnEndpoint extends Error {}

/** Gives the response unread, since the SDK's own stream reader has no limits. */
async function send(endpoint: Endpoint, request: ModelRequest, sending: Sending): Promise<Response> {
  const apiKey = endpoint.apiKey || 'none';
  const post = fetchFor(endpoint, sending);
  // The SDK hides what its `fetch` has thrown, if that reads like a timeout.
  let failure: unknown;
  const client = new OpenAI({
    baseURL: endpoint.baseUrl,
    apiKey,
    defaultHeaders: { authorization: `Bearer ${apiKey}` },
    fetch: (...args) => post(...args).catch((error: unknown) => Promise.reject((failure = error))),
    logLevel: 'off',
    maxRetries: 0,
    timeout: NO_TIMEOUT_MS,
  });
  return client
    .post('/chat/completions', { body: requestBody(endpoint, request) })
    .asResponse()
    .catch((error: unknown) => Promise.reject(failure ?? error));
}

/** One attempt at one model call. Whatever goes wrong comes back as a `Fault`. */
export async function complete(
  endpoint: Endpoint,
  request: ModelRequest,
  signal: AbortSignal,
  env: Env = {},
  timeouts: Partial<Timeouts> = {},
): Promise<Completion | Fault> {
  const { connectMs, stallMs } = { ...(isOnLoopback(endpoint) ? LOCAL : HOSTED), ...timeouts };
  const limits = replyLimits(request.maxOutputTokens);
  const draft = new Draft();
  const deadline = new Deadline(signal);
  let sent = false;

  const fault = ({ kind, message, retryAfterMs = null }: Diagnosis, mayBeBilled = sent): Fault => ({
    kind,
    message: presentable(message, endpoint.apiKey),
    retryAfterMs,
    usage: draft.usage,
    mayBeBilled,
  });
  const onSend = (): void => {
    sent = true;
    deadline.expect('data', stallMs);
  };

  try {
    signal.throwIfAborted();
    deadline.expect('connection', connectMs);
    const sending = send(endpoint, request, { env, signal: deadline.signal, onSend });
    const response = await Promise.race([sending, deadline.passed]);
    await readInto(draft, response, { deadline, stallMs, limits });
  } catch (error) {
    if (error instanceof HttpError) {
      const { status, body, headers } = error;
      return fault(diagnoseStatus(status, parseJson(body) ?? body, headers, dialectOf(endpoint)), false);
    }
    if (error instanceof NotAnEndpoint) return fault({ kind: 'final', message: error.message }, false);
    const isWhole = draft.finishReason && draft.size <= limits.content;
    if (error instanceof Runaway && !isWhole && !draft.error) return runawayFault(draft, request);
    // A reply that was finished is kept, even if the stream then broke before its usage came.
    if (!draft.finishReason && !draft.error) {
      if (signal.aborted) return fault({ kind: 'aborted', message: 'The call was stopped.' });
      return fault(diagnoseBreak(error, sent, endpoint));
    }
  } finally {
    deadline.release();
  }

  // The reply will not keep its calls, so no later estimate could count them.
  if (draft.hasTooManyCalls) draft.usage ??= estimatedUsage(draft, request);
  const flaw = flawOf(draft);
  return flaw ? fault(flaw) : toCompletion(draft, endpoint, request.messages);
}

function estimatedUsage({ size }: Draft, { messages }: ModelRequest): Usage {
  const tokens = (bytes: number): number => Math.ceil(bytes / TYPICAL_BYTES_PER_TOKEN);
  const prompt = tokens(bytesOf(messages));
  return { prompt, output: tokens(size), cached: 0, cacheWrite: 0, reasoning: 0, reportedUsd: null };
}

/** The fault is final, since a server that ignores the output limit can bill any amount for the next try too. */
function runawayFault(draft: Draft, request: ModelRequest): Fault {
  const { maxOutputTokens } = request;
  const message = `The reply went on far past its limit of ${maxOutputTokens} tokens, and was cut. The server may be ignoring that limit.`;
  // With no usage the reservation counts against the cap, which is enough unless more than that has arrived.
  const estimate = estimatedUsage(draft, request);
  const usage = estimate.output > maxOutputTokens ? estimate : null;
  return { kind: 'final', message, retryAfterMs: null, usage, mayBeBilled: true };
}

async function readInto(
  draft: Draft,
  response: Response,
  { deadline, stallMs, limits }: { deadline: Deadline; stallMs: number; limits: ReplyLimits },
): Promise<void> {
  const type = response.headers.get('content-type') ?? '';
  if (type.includes('html')) {
    throw new NotAnEndpoint('The base URL gives a web page, not a Chat Completions API. Most end in /v1.');
  }
  const body = response.body ?? new Blob([]).stream();
  if (!type.includes('event-stream')) return draft.add(readChunk(await text(limited(body, limits.message))));

  let isOver = false;
  for await (const { event, data } of serverSentEvents(limited(body, limits.stream), limits.message)) {
    if (event === 'error') {
      draft.error = parseJson(data) ?? data;
      return;
    }
    const isDone = data.startsWith('[DONE]');
    const sizeBefore = draft.size;
    if (data && !isDone && event !== 'ping') draft.add(readChunk(data));
    const hasGrown = draft.size > sizeBefore;
    // A reply that came in one piece is paid for and whole, so only one that keeps growing is cut.
    if (hasGrown && sizeBefore > limits.content) throw new Runaway();
    if (isOver) continue;
    isOver = isDone || !!draft.error;
    if (isOver) deadline.expect('end', AFTER_DONE_MS);
    else if (hasGrown) deadline.expect('data', stallMs);
  }
}

function readChunk(json: string): Chunk {
  const value = parseJson(json);
  // Gemini wraps an error in an array.
  const chunk = Chunk.safeParse(Array.isArray(value) ? value[0] : value);
  if (!chunk.success) throw new Error(`unreadable data: ${json}`);
  return chunk.data;
}

function diagnoseBreak(error: unknown, sent: boolean, endpoint: Endpoint): Diagnosis {
  const reason = messageOf(error) || codeOf(error);
  const host = hostOf(endpoint);
  if (sent) return { kind: 'transient', message: `The reply from ${host} broke off: ${reason}` };
  if ((error as Error).name === 'TypeError') {
    return { kind: 'final', message: `The key or the proxy setting for ${host} is malformed: ${reason}` };
  }
  return { kind: 'unreachable', message: `Cannot reach ${host}: ${reason}` };
}

function flawOf(draft: Draft): Diagnosis | null {
  const { error, finishReason, isEmpty } = draft;
  if (error) return diagnoseBodyError(error, !isEmpty);
  if (!finishReason) return { kind: 'transient', message: 'The reply ended before it was finished.' };
  if (/error|insufficient_system_resource/.test(finishReason)) {
    return { kind: 'transient', message: `The provider ended the reply with "${finishReason}".` };
  }
  // Asking again would meet the same limit or filter; the model has to be told.
  if (isEmpty && !/length|content_filter/.test(finishReason)) {
    return { kind: 'transient', message: 'The reply was empty.' };
  }
  return null;
}

function presentable(message: string, apiKey: string): string {
  // The record masks no short key, so this does, unless the key is a plain word or number such as `ollama`.
  const isPlaceholder = /^([a-z]*|\d*)$/i.test(apiKey);
  const line = (isPlaceholder ? masked(message, [apiKey]) : message.replaceAll(apiKey, MASK))
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  return line.length > MESSAGE_CHARACTERS ? `${line.slice(0, MESSAGE_CHARACTERS)}…` : line;
}
