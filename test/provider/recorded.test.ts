import fs from 'node:fs';
import path from 'node:path';
import { answered, sentBack, SSE, usageOf } from './support';

const dir = path.join(__dirname, '../../../shared/recorded');
const text = (file) => fs.readFileSync(path.join(dir, file), 'utf8');
const containing = expect.stringContaining;
const called = (name, args = {}) => ({ name, args, problem: null });

const EXPECTED = {
  'openai-tool-call.json': {
    text: '',
    calls: [{ ...called('get_user_country'), id: 'call_iXFttys57ap0o16JSlC8yhYo' }],
    model: 'gpt-4o-2024-08-06',
    usage: usageOf(68, 12),
  },
  'openai-stream-parallel-tool-calls.sse': {
    calls: [called('get_country'), called('get_product_name')],
    usage: usageOf(364, 40),
  },
  'openai-stream-fragmented-arguments.sse': {
    calls: [called('get_capital', { country: 'UK' })],
    finishReason: 'tool_calls',
    usage: usageOf(53, 15),
  },
  'openai-404-model-not-found.json': {
    kind: 'final',
    message: containing('does not exist'),
    mayBeBilled: false,
  },
  'openrouter-tool-call-cost-cache-write.json': {
    text: 'Let me calculate that for you!',
    calls: [called('calculator', { expression: '123 * 456' })],
    usage: usageOf(2572, 63, { cacheWrite: 2569, reportedUsd: 0.01058775 }),
  },
  'openrouter-length-cache-read.json': {
    finishReason: 'length',
    calls: [],
    usage: usageOf(2649, 100, { cached: 2569, cacheWrite: 79, reportedUsd: 0.00256995 }),
  },
  'openrouter-byok-tool-call.json': {
    calls: [called('insert_level_with_spaces')],
    usage: usageOf(326, 91, { reportedUsd: 0.0003253 }),
  },
  'openrouter-tool-call-no-arguments.json': {
    calls: [called('find_education_content')],
    message: { tool_calls: [{ function: { arguments: '{}' } }] },
    usage: usageOf(568, 48),
  },
  'openrouter-reasoning-encrypted.json': {
    reasoning: containing('friendly greeting'),
    usage: usageOf(37, 92, { reasoning: 64, reportedUsd: 0.00019325 }),
  },
  'openrouter-stream-reasoning-signature.sse': {
    text: containing('4'),
    message: {
      reasoning_details: [
        {
          type: 'reasoning.text',
          text: expect.stringMatching(/^This .*4/),
          signature: expect.stringMatching(/.{50}/),
        },
      ],
    },
    usage: usageOf(43, 36, { reasoning: 13, reportedUsd: 0.000669 }),
  },
  'openrouter-stream-error-midway.sse': {
    kind: 'transient',
    message: 'Token limit reached',
    usage: usageOf(43, 10, { reasoning: 11, reportedUsd: 0 }),
  },
  'openrouter-429-upstream.json': {
    kind: 'transient',
    message: containing('temporarily rate-limited upstream'),
  },
  'gemini-tool-call-empty-id-signature.json': {
    calls: [{ ...called('get_current_time'), id: expect.stringMatching(/^\w+$/) }],
    usage: usageOf(35, 74),
  },
  'deepseek-reasoning-parallel-tool-calls.json': {
    calls: [called('get_player_name'), called('roll_dice')],
    usage: usageOf(875, 79, { reasoning: 26 }),
  },
  'ollama-reasoning-tool-call.json': {
    calls: [called('final_result', { city: 'Paris', country: 'France' })],
    usage: usageOf(206, 194),
  },
  'groq-400-tool-use-failed.json': {
    kind: 'transient',
    message: containing('did not match'),
    mayBeBilled: false,
  },
  'groq-stream-error-event.sse': {
    kind: 'transient',
    message: containing('did not match'),
    mayBeBilled: true,
  },
  'zai-stream-reasoning-content.sse': {
    text: '4',
    message: { reasoning_content: containing('Analyze the User') },
    usage: usageOf(13, 564, { reasoning: 561 }),
  },
};

function replay(file) {
  const status = Number(/-(\d{3})-/.exec(file)?.[1] ?? 200);
  return answered(text(file), { status, headers: file.endsWith('.sse') ? SSE : {} });
}

(fs.existsSync(dir) ? describe : describe.skip)('recorded bodies', () => {
  test('each has an expectation', () => {
    const bodies = fs.readdirSync(dir).filter((file) => /\.(json|sse)$/.test(file));
    expect(bodies.sort()).toEqual(Object.keys(EXPECTED).sort());
  });

  test.each(Object.keys(EXPECTED))('%s', async (file) => {
    const outcome = await replay(file);
    const message = outcome.kind === 'reply' ? sentBack(outcome) : outcome.message;
    expect({ ...outcome, message }).toMatchObject({ kind: 'reply', ...EXPECTED[file] });
  });

  test.each([
    ['openrouter-reasoning-encrypted.json', 'reasoning_details'],
    ['gemini-tool-call-empty-id-signature.json', 'extra_content'],
    ['deepseek-reasoning-parallel-tool-calls.json', 'reasoning_content'],
    ['ollama-reasoning-tool-call.json', 'reasoning'],
  ])('%s goes back with its %s as it came', async (file, field) => {
    const message = sentBack(await replay(file));
    expect(message).toHaveProperty(field, JSON.parse(text(file)).choices[0].message[field]);
  });
});
