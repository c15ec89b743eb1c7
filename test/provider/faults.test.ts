import { dialectOf } from '../../core/llm/chat/dialects';
import { diagnoseStatus } from '../../core/llm/faults';
import { answered, delta, endpointAt, events, finish, KEY, SSE, streamed, usageOf } from './support';

const error = (message, rest = {}) => ({ error: { message, ...rest } });
const fromUpstream = (raw) => error('Provider returned error', { metadata: { raw } });

test.each([
  [400, 'final', error('Unknown parameter'), 'Unknown parameter'],
  [401, 'final', error('Incorrect API key'), 'Incorrect API key'],
  [402, 'final', error('Insufficient credits'), 'Insufficient credits'],
  [403, 'final', [error('Permission denied')], 'Permission denied'],
  [404, 'final', { error: "model 'x' not found" }, "model 'x' not found"],
  [404, 'final', { detail: 'Not Found' }, 'Not Found'],
  [422, 'final', { detail: [{ msg: 'bad' }] }, '{"detail":[{"msg":"bad"}]}'],
  [429, 'final', error('Check your plan', { type: 'insufficient_quota' }), 'Check your plan'],
  [429, 'final', error('No credit', { code: 'credit_balance_exhausted' }), 'No credit'],
  [429, 'final', error('Limit', { code: 'project_spend_limit_exceeded' }), 'Limit'],
  [429, 'transient', error('Slow down', { code: 'rate_limit_exceeded' }), 'Slow down'],
  [429, 'transient', fromUpstream('Busy'), 'Provider returned error: Busy'],
  [400, 'transient', error('Bad call', { code: 'tool_use_failed' }), 'Bad call'],
  [408, 'transient', '', 'no reason given'],
  [502, 'transient', '<html>\n<h1>Bad Gateway</h1>\n</html>', 'Bad Gateway'],
  [529, 'transient', { type: 'error', ...error('Overloaded', { type: 'overloaded_error' }) }, 'Overloaded'],
])('%i is %s with %j', async (status, kind, body, words) => {
  const message = `HTTP ${status}: ${words}`;
  expect(await answered(body, { status })).toEqual({
    kind,
    message,
    retryAfterMs: null,
    usage: null,
    mayBeBilled: false,
  });
});

test.each([
  [400, error('Too long', { code: 'context_length_exceeded' })],
  [400, error('Input tokens exceed the configured limit of 272000 tokens')],
  [400, error('Your input exceeds the context window of this model')],
  [400, error('Provider returned error', { metadata: { error_type: 'context_length_exceeded' } })],
  [400, fromUpstream('{"error":{"message":"prompt is too long: 213462 tokens > 200000 maximum"}}')],
  [400, [error('The input token count (1196265) exceeds the maximum number of tokens allowed')]],
  [400, { object: 'error', message: "This model's maximum context length is 4096 tokens." }],
  [500, error('the request exceeds the available context size')],
  [400, { error: 'the prompt is longer than the context length' }],
])('%i with %j is an overflow', async (status, body) => {
  expect(await answered(body, { status })).toMatchObject({ kind: 'overflow', mayBeBilled: false });
});

describe('the time to wait', () => {
  const perMinute = [error('You exceeded your current quota', { details: [{ retryDelay: '7.5s' }] })];
  test.each([
    [429, { 'retry-after': '3' }, {}, 3000],
    [429, { 'retry-after': '3', 'retry-after-ms': '250' }, {}, 250],
    [503, { 'retry-after': 'Wed, 21 Oct 2015 07:28:00 GMT' }, {}, 0],
    [503, { 'retry-after': 'soon' }, {}, null],
    [402, { 'retry-after': '1' }, {}, 1000],
    [429, {}, perMinute, 7500],
    [429, {}, fromUpstream(JSON.stringify(perMinute)), 7500],
  ])('%i with %j and %j', async (status, headers, body, retryAfterMs) => {
    expect(await answered(body, { status, headers })).toMatchObject({ kind: 'transient', retryAfterMs });
  });

  test('at Anthropic, a 429 without one is a spend limit', () => {
    const dialect = dialectOf(endpointAt('https://api.anthropic.com/v1'));
    const kindWith = (headers) => diagnoseStatus(429, error('Limit'), new Headers(headers), dialect).kind;
    expect([kindWith({}), kindWith({ 'retry-after': '5' })]).toEqual(['final', 'transient']);
  });
});

describe('under the status 200', () => {
  const usage = { prompt_tokens: 5, completion_tokens: 2 };

  test.each([
    ['transient', error('Oops', { code: 502 })],
    ['final', error('Oops', { code: 402 })],
    ['final', [error('Oops', { code: 403 })]],
    ['overflow', error('Oops', { code: 'context_length_exceeded' })],
    ['transient', { choices: [{ message: { content: 'Half' }, finish_reason: 'error', ...error('Oops') }] }],
  ])('a %s error: %j', async (kind, body) => {
    expect(await answered(body)).toMatchObject({ kind, message: 'Oops' });
  });

  test('an error in mid-stream passes, and keeps its usage', async () => {
    const fault = await streamed([delta({ content: 'Half' }), { ...error('Oops', { code: 400 }), usage }]);
    expect(fault).toMatchObject({
      kind: 'transient',
      message: 'Oops',
      usage: usageOf(5, 2),
      mayBeBilled: true,
    });
  });

  test.each([
    ['an error event', 'event: error\ndata: {"message":"Oops"}\n\n', /^Oops$/],
    ['an early end', events(delta({ content: 'Half' })), /before it was finished/],
    ['an event that is not JSON', 'data: {"cho\n\n', /unreadable data: {"cho/],
    ['a finish by error', events(delta({ content: 'Half' }), finish('error')), /ended the reply/],
    ['an empty reply', events(finish()), /empty/],
  ])('%s passes', async (_, body, message) => {
    const fault = await answered(body, { headers: SSE });
    expect(fault).toMatchObject({
      kind: 'transient',
      message: expect.stringMatching(message),
      mayBeBilled: true,
    });
  });

  test('a reply that hidden reasoning used up is no fault', async () => {
    expect(await streamed([finish('length')])).toMatchObject({ kind: 'reply', text: '', calls: [] });
  });

  test('a web page is final', async () => {
    const fault = await answered('<html></html>', { headers: { 'content-type': 'text/html' } });
    expect(fault).toMatchObject({
      kind: 'final',
      message: expect.stringContaining('/v1'),
      mayBeBilled: false,
    });
  });
});

test('a redirect is named, not followed', async () => {
  const fault = await answered('', { status: 308, headers: { location: '/v2/chat/completions' } });
  expect(fault).toMatchObject({ kind: 'final', message: 'HTTP 308: redirected to /v2/chat/completions' });
});

test('a message is one short line without the key or control characters', async () => {
  const { message } = await answered(error(`Bad key\n${KEY}\u001b[2J ${'x'.repeat(5000)}`), {
    status: 401,
  });
  expect(message).toMatch(/^HTTP 401: Bad key \[redacted\] \[2J x{100,1000}…$/);
});

test.each([
  ['sk-team24', 'HTTP 401: Bad key [redacted]'],
  ['ollama', 'HTTP 401: Bad key ollama'],
])('the short key %s is masked unless it is a plain word', async (apiKey, expected) => {
  expect((await answered(`Bad key ${apiKey}`, { status: 401, endpoint: { apiKey } })).message).toBe(expected);
});
