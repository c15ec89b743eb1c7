import { startScriptedModel } from '../../client/demo/scripted-model';
import { call, usageOf } from './support';

async function ask(answer, options = {}) {
  const model = await startScriptedModel(answer);
  try {
    return await call(model.url, options);
  } finally {
    await model.close();
  }
}

const asking = (content, ...names) => ({
  request: {
    messages: [{ role: 'user', content }],
    tools: names.map((name) => ({ name, description: '', parameters: {} })),
  },
});

test.each([
  ['Plan: T-001\n\n## Your task\n\nT-002: Export', 'submit_case', 'worker T-002'],
  ['## Your task: **T-12**', 'submit_case', 'worker T-12'],
  ['# Task to evaluate: T-003\n\n## Your task T-001', 'submit_verdict', 'evaluator T-003'],
  ['Summarise T-001', 'bash', 'other null'],
])('%j with %s is for the %s', async (content, tool, text) => {
  expect(await ask(({ role, task }) => ({ text: `${role} ${task}` }), asking(content, tool))).toMatchObject({
    text,
  });
});

test.each([true, false])('calls, cost and token counts arrive with stream: %p', async (stream) => {
  const calls = [
    { name: 'bash', args: { command: 'ls' } },
    { name: 'bash', args: '{"comm' },
  ];
  const reply = await ask(() => ({ calls, cost: 0.25 }), {
    ...asking('x'.repeat(40_000)),
    endpoint: { extraBody: { stream } },
  });
  expect(reply.calls).toMatchObject([
    { id: 'call_1_0', args: { command: 'ls' }, problem: null },
    { id: 'call_1_1', problem: expect.stringContaining('not valid JSON') },
  ]);
  expect(reply.usage.reportedUsd).toBe(0.25);
  expect(reply.usage.prompt / 10_000).toBeCloseTo(1, 1);
});

test.each([
  [
    { text: 'Hi', usage: null },
    { kind: 'reply', usage: null },
  ],
  [{ text: 'Hi', usage: { prompt_tokens: 7, completion_tokens: 3 } }, { usage: usageOf(7, 3) }],
  [
    { status: 429, body: { error: 'Busy' }, headers: { 'Retry-After': '2' } },
    { kind: 'transient', retryAfterMs: 2000 },
  ],
])('%j', async (reply, outcome) => {
  expect(await ask(() => reply)).toMatchObject(outcome);
});

test('a script that throws is a final fault', async () => {
  const fault = await ask(() => Promise.reject(new Error('No such step')));
  expect(fault).toMatchObject({ kind: 'final', message: expect.stringContaining('No such step') });
});

test('the script learns that the client went away', async () => {
  const controller = new AbortController();
  let gone;
  const model = await startScriptedModel(({ closed }) => {
    controller.abort();
    return (gone = closed.then(() => ({ text: 'Too late' })));
  });
  await call(model.url, { signal: controller.signal });
  await expect(gone).resolves.toEqual({ text: 'Too late' });
  await model.close();
});

test('half an emoji is sent as a replacement character, and text that only looks like one as it is', async () => {
  const { text } = await ask(
    ({ messages }) => ({ text: messages[0].content }),
    asking('😀 \ud83d \\ud83d \\\ude00'),
  );
  expect(text).toBe('😀 \ufffd \\ud83d \\\ufffd');
});
