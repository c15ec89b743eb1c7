import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf } from '../../core/system/errors';

export interface ScriptedMessage {
  role: string;
  content: string | null;
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
}

interface RequestBody extends Record<string, unknown> {
  model: string;
  messages: ScriptedMessage[];
  tools?: { function: { name: string } }[];
}

export interface ScriptedRequest {
  role: 'worker' | 'evaluator' | 'other';
  task: string | null;
  messages: ScriptedMessage[];
  body: RequestBody;
  headers: http.IncomingHttpHeaders;
  /** Settles if the client goes away before it has its answer. */
  closed: Promise<void>;
}

interface ModelReply {
  text?: string;
  reasoning?: string;
  /** `args` given as a string are sent as they are. */
  calls?: { name: string; args: unknown }[];
  cost?: number;
  /** Replaces the default counts; `null` sends none. */
  usage?: object | null;
}

interface HttpReply {
  status: number;
  body: unknown;
  headers?: Record<string, string>;
}

export type ScriptedReply = ModelReply | HttpReply;
type Script = (request: ScriptedRequest) => ScriptedReply | Promise<ScriptedReply>;

export interface ScriptedModel {
  url: string;
  close(): Promise<void>;
}

const TASK_HEADING = /^(?:## Your task\b\W*|# Task to evaluate: )(T-\d+)/im;
const BYTES_PER_TOKEN = 4;

/** A Chat Completions endpoint on loopback whose every reply comes from `answer`. */
export async function startScriptedModel(answer: Script): Promise<ScriptedModel> {
  const server = http.createServer((incoming, response) => {
    // A final status, so that a mistake in a script stops the session and is not retried.
    serve(answer, incoming, response).catch((error: unknown) =>
      send(response, { status: 400, body: { error: { message: `The script failed: ${messageOf(error)}` } } }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

async function serve(
  answer: Script,
  incoming: http.IncomingMessage,
  response: http.ServerResponse,
): Promise<void> {
  const closed = new Promise<void>((resolve) =>
    response.on('close', () => response.writableEnded || resolve()),
  );
  const bytes = Buffer.concat(await incoming.toArray());
  const body = JSON.parse(bytes.toString()) as RequestBody;
  const { messages } = body;
  const task = messages.find(({ role }) => role === 'user')?.content?.match(TASK_HEADING)?.[1] ?? null;
  const reply = await answer({ role: roleOf(body), task, messages, body, headers: incoming.headers, closed });
  send(response, 'status' in reply ? reply : completion(reply, body, bytes.length));
}

function roleOf({ tools = [] }: RequestBody): ScriptedRequest['role'] {
  const names = tools.map((tool) => tool.function.name);
  if (names.includes('submit_case')) return 'worker';
  return names.includes('submit_verdict') ? 'evaluator' : 'other';
}

function completion(reply: ModelReply, request: RequestBody, requestBytes: number): HttpReply {
  const turn = request.messages.length;
  const calls = (reply.calls ?? []).map(({ name, args }, index) => ({
    index,
    id: `call_${turn}_${index}`,
    type: 'function',
    function: { name, arguments: asText(args) },
  }));
  const { text = null, reasoning } = reply;
  const message = { role: 'assistant', content: text, reasoning, tool_calls: calls[0] && calls };
  const counts = reply.usage ?? tokenCounts(requestBytes, JSON.stringify(message).length);
  const usage = reply.usage === null ? undefined : { cost: reply.cost, ...counts };
  const choice = { index: 0, finish_reason: calls.length > 0 ? 'tool_calls' : 'stop' };
  const common = { id: `scripted-${turn}`, created: 0, model: request.model, usage };

  if (!request.stream) {
    return { status: 200, body: { ...common, object: 'chat.completion', choices: [{ ...choice, message }] } };
  }
  const chunk = { ...common, object: 'chat.completion.chunk', choices: [{ ...choice, delta: message }] };
  const body = `data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`;
  return { status: 200, body, headers: { 'content-type': 'text/event-stream' } };
}

function tokenCounts(requestBytes: number, replyBytes: number): object {
  const prompt = Math.ceil(requestBytes / BYTES_PER_TOKEN);
  const output = Math.ceil(replyBytes / BYTES_PER_TOKEN);
  return { prompt_tokens: prompt, completion_tokens: output, total_tokens: prompt + output };
}

function send(response: http.ServerResponse, { status, body, headers = {} }: HttpReply): void {
  response.statusCode = status;
  response.setHeaders(new Map(Object.entries({ 'content-type': 'application/json', ...headers })));
  response.end(asText(body));
}

function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}
