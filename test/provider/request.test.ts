import { Draft } from '../../core/llm/draft';
import { toReply } from '../../core/llm/reply';
import { requestBody } from '../../core/llm/request';
import { endpointAt, requestOf } from './support';

const OPENROUTER = 'https://openrouter.ai/api/v1';
const OPENAI = 'https://api.openai.com/v1';
const LOCAL = 'http://localhost:11434/v1';
const tool = { name: 'bash', description: 'Runs.', parameters: { type: 'object' } };
const request = requestOf({ tools: [tool] });
const common = {
  stream: true,
  stream_options: { include_usage: true },
  tools: [{ type: 'function', function: tool }],
  messages: request.messages,
};
const bodyWith = (extraBody, sent = request) => requestBody(endpointAt(LOCAL, { extraBody }), sent);

test.each([
  [
    OPENROUTER,
    'anthropic/claude-sonnet-4.5',
    { max_tokens: 1000, session_id: 's-1', cache_control: { type: 'ephemeral' } },
  ],
  [OPENROUTER, 'openai/gpt-5', { max_tokens: 1000, session_id: 's-1' }],
  [OPENAI, 'gpt-5', { max_completion_tokens: 1000 }],
  [OPENAI, 'gpt-5.6', { max_completion_tokens: 1000, reasoning_effort: 'none' }],
  ['https://api.anthropic.com/v1', 'claude-sonnet-4-5', { max_tokens: 1000 }],
  ['https://api.deepseek.com', 'deepseek-v4-flash', { max_tokens: 1000 }],
  ['https://notopenai.com/v1', 'llama', { max_tokens: 1000 }],
  [LOCAL, 'gpt-oss:20b', { max_tokens: 1000 }],
  [LOCAL, 'gpt-5-mini', { max_completion_tokens: 1000 }],
])('the request to %s for %s', (url, model, particular) => {
  expect(requestBody(endpointAt(url, { model }), request)).toEqual({ ...common, model, ...particular });
});

test('DeepSeek gets reasoning_content back even when it sent none', () => {
  expect(toReply(new Draft(), endpointAt('https://api.deepseek.com'), []).message.reasoning_content).toBe('');
});

describe('the extra body', () => {
  test('adds fields, and removes one with null', () => {
    const body = bodyWith({ temperature: 0, stream_options: null });
    expect(body.temperature).toBe(0);
    expect(body).not.toHaveProperty('stream_options');
  });

  test.each([
    { max_tokens: 9999 },
    { max_completion_tokens: 9999, n_predict: -1 },
    { max_tokens: null, n: 4 },
    { messages: [], tools: null, model: 'a-dearer-one' },
  ])('changes nothing with %j', (extraBody) => {
    expect(bodyWith(extraBody)).toEqual(bodyWith({}));
  });

  test('lowers the output limit, under the name that the server heeds', () => {
    expect(bodyWith({ max_completion_tokens: 50 })).toEqual({ ...bodyWith({}), max_tokens: 50 });
  });

  test('leaves no option for a feature that is not in use', () => {
    const body = bodyWith(
      { stream: false, tool_choice: 'required', parallel_tool_calls: false },
      requestOf(),
    );
    expect(Object.keys(body).sort()).toEqual(['max_tokens', 'messages', 'model', 'stream']);
  });
});
