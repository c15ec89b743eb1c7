import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import {
  answered,
  call,
  delta,
  DONE,
  events,
  finish,
  sentBack,
  serve,
  SSE,
  streamed,
  usageOf,
} from './support';

const callDelta = (fields, name, args) =>
  delta({ tool_calls: [{ ...fields, function: { name, arguments: args } }] });
const withCall = (args, reason = 'tool_calls') =>
  streamed([callDelta({ index: 0, id: 'a' }, 'bash', args), finish(reason)]);
const storedArguments = (reply) => sentBack(reply).tool_calls.map((stored) => stored.function.arguments);

describe('tool calls', () => {
  test.each([
    ['cut at the limit', '{"command": "ec', 'length', /cut off at the output limit/],
    ['cut before they began', '', 'length', /cut off at the output limit/],
    ['cut, though labelled whole', '{"command": "ec', 'tool_calls', /not valid JSON.*"ec$/],
    ['an array', '[1]', 'tool_calls', /one JSON object/],
    ['null', 'null', 'tool_calls', /one JSON object/],
    ['a string', '"ls"', 'tool_calls', /one JSON object/],
  ])('arguments that are %s are explained and kept out of history', async (_, args, reason, problem) => {
    const reply = await withCall(args, reason);
    expect(reply.calls).toEqual([
      { id: 'a', name: 'bash', args: {}, problem: expect.stringMatching(problem) },
    ]);
    expect(storedArguments(reply)).toEqual(['{}']);
  });

  test.each([undefined, null, '', ' '])('arguments given as %p are an empty object', async (args) => {
    const reply = await withCall(args);
    expect(reply.calls).toMatchObject([{ args: {}, problem: null }]);
    expect(storedArguments(reply)).toEqual(['{}']);
  });

  test('arguments given as an object go back as a string', async () => {
    expect(storedArguments(await withCall({ command: 'ls' }))).toEqual(['{"command":"ls"}']);
  });

  test('whole calls before a cut one still run', async () => {
    const reply = await streamed([
      callDelta({ index: 0, id: 'a' }, 'one', ''),
      callDelta({ index: 1, id: 'b' }, 'two', '{"x'),
      finish('length'),
    ]);
    expect(reply.calls.map(({ problem }) => problem === null)).toEqual([true, false]);
  });

  test.each([
    ['by id, with no index', { id: 'a' }, { id: 'b' }, {}],
    ['by id, under one index', { index: 0, id: 'a' }, { index: 0, id: 'b' }, { index: 0 }],
    ['by name, with neither', { id: '' }, { id: '' }, {}],
    ['by index, under one id', { index: 0, id: 'a' }, { index: 1, id: 'a' }, { index: 1 }],
  ])('calls are told apart %s', async (_, first, second, continuation) => {
    const { calls } = await streamed([
      callDelta(first, 'one', '{}'),
      callDelta(second, 'two', '{"x":'),
      callDelta(continuation, undefined, '1}'),
      finish('stop'),
    ]);
    expect(calls.map(({ name, args }) => [name, args])).toEqual([
      ['one', {}],
      ['two', { x: 1 }],
    ]);
    expect(new Set(['', ...calls.map(({ id }) => id)]).size).toBe(3);
  });

  test('an id that the conversation has already is replaced', async () => {
    const messages = ['a', 'call_2_0'].map((id) => ({ role: 'tool', callId: id, content: '' }));
    const reply = await streamed([callDelta({ id: 'a' }, 'bash', '{}'), finish()], { request: { messages } });
    expect([reply.calls[0].id, sentBack(reply).tool_calls[0].id]).toEqual(['call_2_1', 'call_2_1']);
  });

  test('an illegal name is reported as it came, and sent back as a legal one', async () => {
    const reply = await streamed([callDelta({ id: 'a' }, 'repo.open<|x|>', '{}'), finish()]);
    expect(reply.calls[0].name).toBe('repo.open<|x|>');
    expect(sentBack(reply).tool_calls[0].function.name).toMatch(/^\w+$/);
  });

  test('a signature in a delta of its own stays on its call', async () => {
    const extra_content = { google: { thought_signature: 'sig' } };
    const reply = await streamed([
      callDelta({ id: 'a' }, 'bash', '{}'),
      delta({ tool_calls: [{ extra_content }] }),
      finish(),
    ]);
    expect(sentBack(reply)).toEqual({
      role: 'assistant',
      content: null,
      tool_calls: [{ id: 'a', type: 'function', function: { name: 'bash', arguments: '{}' }, extra_content }],
    });
  });
});

describe('text and reasoning', () => {
  test('reasoning details are joined by block, and encrypted ones kept whole', async () => {
    const pieces = [
      { type: 'reasoning.text', index: 0, text: 'a', signature: '' },
      { type: 'reasoning.text', index: 0, text: 'b' },
      { type: 'reasoning.text', index: 0, signature: 'one' },
      { type: 'reasoning.text', index: 0, text: 'c', signature: 'two' },
      { type: 'reasoning.encrypted', index: 0, data: 'x' },
      { type: 'reasoning.encrypted', index: 0, data: 'y' },
    ];
    const reply = await streamed([...pieces.map((piece) => delta({ reasoning_details: [piece] })), finish()]);
    expect(sentBack(reply).reasoning_details).toEqual([
      { ...pieces[0], text: 'ab', signature: 'one' },
      ...pieces.slice(3),
    ]);
    expect(reply.reasoning).toBe('abc');
  });

  test('a reply of reasoning alone goes back with some text', async () => {
    const reply = await streamed([delta({ content: '\n', reasoning_content: 'Hm' }), finish('length')]);
    expect(reply).toMatchObject({ kind: 'reply', reasoning: 'Hm' });
    expect(sentBack(reply)).toMatchObject({ content: '(no reply)', reasoning_content: 'Hm' });
  });

  test.each([
    { refusal: 'No.' },
    {
      content: [
        { type: 'text', text: 'No' },
        { type: 'text', text: '.' },
      ],
    },
  ])('a JSON body with %j has text', async (message) => {
    const body = `\n\n${JSON.stringify({ choices: [{ message }] })}`;
    expect(await answered(body)).toMatchObject({ kind: 'reply', text: 'No.', model: 'some-model' });
  });
});

describe('usage', () => {
  const counts = { prompt_tokens: 35, completion_tokens: 12 };
  const upstream = { cost: 1, cost_details: { upstream_inference_cost: 20 } };
  test.each([
    [{ ...counts, total_tokens: 109 }, usageOf(35, 74)],
    [{ ...counts, prompt_cache_hit_tokens: 30 }, usageOf(35, 12, { cached: 30 })],
    [{ ...counts, ...upstream, is_byok: false }, usageOf(35, 12, { reportedUsd: 1 })],
    [{ ...counts, ...upstream, is_byok: true }, usageOf(35, 12, { reportedUsd: 21 })],
    [{ ...counts, cost: 0, is_byok: true }, usageOf(35, 12)],
    [{ ...counts, cost: -1 }, usageOf(35, 12)],
    [{ ...counts, cost: { total: 1 } }, usageOf(35, 12)],
    [{ prompt_tokens: 0, completion_tokens: 0 }, null],
    [undefined, null],
  ])('%j', async (usage, expected) => {
    const reply = await streamed([delta({ content: 'Hi' }), finish(), { choices: [], usage }]);
    expect(reply).toMatchObject({ kind: 'reply', usage: expected });
  });
});

function cutAt(whole, points) {
  const cuts = [0, ...points.map((point) => point % (whole.length + 1)).sort((a, b) => a - b), whole.length];
  return cuts.slice(1).map((end, n) => whole.slice(cuts[n], end));
}

test('any division into deltas, and of those into packets, reads as the JSON body does', async () => {
  const words = fc.string({ unit: 'grapheme', minLength: 1 });
  const points = fc.array(fc.nat(), { maxLength: 8 });
  const content = fc.record({
    text: words,
    thought: words,
    calls: fc.array(fc.record({ path: words }), { maxLength: 3 }),
  });
  const usage = { prompt_tokens: 9, completion_tokens: 4 };
  let packets;
  const { url } = await serve(async (response) => {
    response.writeHead(200, SSE);
    for (const packet of packets) {
      response.write(packet);
      await nextTurn();
    }
    response.end();
  });

  const property = fc.asyncProperty(
    content,
    points,
    points,
    fc.boolean(),
    fc.constantFrom('\n', '\r\n'),
    async ({ text, thought, calls }, deltaCuts, byteCuts, numbered, newline) => {
      const detail = { type: 'reasoning.text', index: 0 };
      const tool_calls = calls.map((args, n) => ({
        id: `c${n}`,
        function: { name: 'read', arguments: JSON.stringify(args) },
      }));
      const message = {
        content: `.${text}`,
        reasoning: thought,
        reasoning_details: [{ ...detail, text: thought, signature: 's' }],
        tool_calls,
      };
      const chunks = [
        ...cutAt(thought, deltaCuts).map((text) =>
          delta({ reasoning: text, reasoning_details: [{ ...detail, text }] }),
        ),
        delta({ reasoning_details: [{ ...detail, signature: 's' }] }),
        ...cutAt(message.content, deltaCuts).map((content) => delta({ content })),
        ...tool_calls.flatMap(({ id, function: { name, arguments: args } }, index) => {
          const place = numbered ? { index } : {};
          return [
            callDelta({ ...place, id }, name),
            ...cutAt(args, deltaCuts).map((piece) => callDelta(place, undefined, piece)),
          ];
        }),
        finish(),
        { choices: [], usage },
      ];
      packets = cutAt(
        Buffer.from(`: keep-alive\n\n${events(...chunks)}${DONE}`.replaceAll('\n', newline)),
        byteCuts,
      );

      const reply = await call(url);
      expect(reply.calls.map(({ args }) => args)).toEqual(calls);
      const whole = await answered({ choices: [{ message, finish_reason: 'stop' }], usage });
      expect(reply).toEqual({ ...whole, native: { ...whole.native, host: new URL(url).host } });
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 100 });
});
