import type { Readable } from 'node:stream';
import OpenAI, { APIError } from 'openai';
import { type Dispatcher, EnvHttpProxyAgent, request } from 'undici';
import type { Endpoint } from '../inputs/settings/model';
import { isOnLoopback } from './dialects';
import { memoised } from './memo';

export type Environment = Record<string, string | undefined>;

export interface Sending {
  env: Environment;
  signal: AbortSignal;
  /** Called once there is a connection, as the request starts to go out. */
  onSend(): void;
}

interface Route extends Pick<Sending, 'signal' | 'onSend'> {
  dispatcher: Dispatcher;
}

/** The longest that a timer can wait. The caller keeps the real deadlines. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;
const ERROR_BODY_BYTES = 256 * 1024;

class Client extends OpenAI {
  /** Every option that the SDK would otherwise read from an OPENAI_ variable is set here. */
  constructor(baseUrl: string, apiKey: string) {
    super({
      baseURL: baseUrl,
      apiKey: apiKey || 'none',
      adminAPIKey: null,
      organization: null,
      project: null,
      webhookSecret: null,
      logLevel: 'off',
      maxRetries: 0,
      timeout: NO_TIMEOUT_MS,
      fetch: post,
    });
    this._options.defaultHeaders = undefined;
  }

  /** Keeps the whole body, where the SDK keeps only a top-level `error`. */
  protected override makeStatusError(
    status: number,
    json: object,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    return new APIError(status, json ?? text, undefined, headers);
  }
}

const clientFor = memoised((baseUrl: string, apiKey: string) => new Client(baseUrl, apiKey));
const agentFor = memoised((proxies: EnvHttpProxyAgent.Options) => new EnvHttpProxyAgent(proxies));

/** Posts `body` and gives the response unread. An error status throws an `APIError` whose `error` is the body. */
export function send(endpoint: Endpoint, body: object, { env, signal, onSend }: Sending): Promise<Response> {
  const client = clientFor(endpoint.baseUrl, endpoint.apiKey);
  const route: Route = { dispatcher: dispatcherFor(isOnLoopback(endpoint) ? {} : env), signal, onSend };
  return client.post('/chat/completions', { body, fetchOptions: { route } as object }).asResponse();
}

function dispatcherFor(env: Environment): Dispatcher {
  // Empty strings keep undici from falling back on this process's own variables.
  return agentFor({
    httpProxy: proxyUrl(env.http_proxy || env.HTTP_PROXY),
    httpsProxy: proxyUrl(env.https_proxy || env.HTTPS_PROXY),
    noProxy: env.no_proxy || env.NO_PROXY || '',
  });
}

/** Like curl, takes a bare `host:port` for an HTTP proxy. */
function proxyUrl(setting = ''): string {
  return !setting || setting.includes('://') ? setting : `http://${setting}`;
}

/**
 * The SDK's `fetch`. Node's own gives up on a silent model after five minutes, follows redirects with the
 * conversation, and does not tell whether a failed request was ever sent.
 */
async function post(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const { route, headers, body } = init as { route: Route; headers: Headers; body: string };
  const bytes = Buffer.from(withoutLoneSurrogates(body));
  function* whenConnected(): Generator<Buffer> {
    route.onSend();
    yield bytes;
  }
  const response = await request(url as string, {
    method: 'POST',
    headers: { ...Object.fromEntries(headers), 'content-length': String(bytes.length) },
    // undici takes any iterable, though its types name only streams.
    body: whenConnected() as unknown as Readable,
    dispatcher: route.dispatcher,
    signal: route.signal,
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  return new Response(response.statusCode < 300 ? response.body : startOf(response.body), {
    status: response.statusCode,
    headers: response.headers as Record<string, string>,
  });
}

/** The SDK reads an error's body to its end, which may never come. */
async function* startOf(body: Readable): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const piece of body) {
    yield piece;
    if ((bytes += piece.length) > ERROR_BODY_BYTES) return;
  }
}

/** Text cut inside an emoji leaves half a character, for which strict servers refuse the whole request. */
function withoutLoneSurrogates(json: string): string {
  if (!json.includes('\\ud')) return json;
  return json.replace(/(\\\\)|\\ud[89a-f]../g, (_, backslash?: string) => backslash ?? '\ufffd');
}
