import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { createRecord, matchSessionId } from '../../core/session/record/catalog';
import { FORMAT } from '../../core/session/record/events';
import { SessionRecord } from '../../core/session/record/session-record';
import { totalOf } from '../../core/session/record/state';
import { packageFile } from '../../core/system/package';
import { scratchDir } from '../support/scratch';

const OPTIONS = { seed: 3, numRuns: 60 };
const root = scratchDir();
const fresh = (format = FORMAT) =>
  createRecord(fs.mkdtempSync(`${root}/`), [{ type: 'session_start', payload: { format } }]);

const text = fc.string({
  unit: fc.oneof(
    fc.constantFrom('\n', '\r', '\u2028', '"', '\\', '\0', '\ud800'),
    fc.string({ unit: 'binary', maxLength: 1 }),
  ),
});
const paid = (step) => ({
  type: 'model_call',
  payload: { step: `ask/${step}`, task_id: 'T-001', iter: step, cost: step / 100 },
});
const events = fc.array(
  fc.oneof(
    fc.nat(20).map(paid),
    text.map((message) => ({ type: 'steer', payload: { task_id: null, message } })),
    text.map((tool) => ({ type: 'tool_call', payload: { task_id: 'T-002', iter: 1, tool, args: { tool } } })),
  ),
  { maxLength: 15 },
);

test('whoever writes, and however often a step is retried, all readers agree and no cost counts twice', () => {
  const property = fc.property(events, fc.infiniteStream(fc.boolean()), (list, turns) => {
    const one = fresh();
    const two = new SessionRecord(one.paths.dir);
    for (const event of list) (turns.next().value ? one : two).append(event);
    const { state } = new SessionRecord(one.paths.dir);
    for (const writer of [one, two]) {
      writer.refresh();
      expect(writer.state).toEqual(state);
    }
    const of = (type) => list.filter((event) => event.type === type).map(({ payload }) => payload);
    const costs = [...new Set(of('model_call').map(({ cost }) => cost))];
    expect(totalOf(state.usage).cost).toBeCloseTo(
      costs.reduce((all, cost) => all + cost, 0),
      9,
    );
    expect(state.steers.map(({ message }) => message)).toEqual(of('steer').map(({ message }) => message));
  });
  fc.assert(property, OPTIONS);
});

test('a log that is cut at any byte reads as its whole lines, and the next append cuts the torn one off', () => {
  const property = fc.property(events, fc.nat(), (list, at) => {
    const record = fresh();
    const { events: file, dir } = record.paths;
    const start = fs.statSync(file).size;
    for (const event of list) record.append(event);
    const whole = fs.readFileSync(file);
    const cut = whole.subarray(0, start + (at % (whole.length - start + 1)));
    fs.writeFileSync(file, cut);

    const reader = new SessionRecord(dir);
    expect(fs.statSync(file).size).toBe(cut.length);
    reader.append({ type: 'notice', payload: { text: 'after' } });
    const lines = fs.readFileSync(file, 'utf8').split('\n').slice(0, -1);
    expect(lines.slice(0, -1)).toEqual(cut.toString().split('\n').slice(0, -1));
    expect(JSON.parse(lines.at(-1)).payload).toEqual({ text: 'after' });
    expect(new SessionRecord(dir).state).toEqual(reader.state);
  });
  fc.assert(property, OPTIONS);
});

test('processes that append the same steps at once write each one once', async () => {
  const record = fresh();
  const script = `
    const { SessionRecord } = require(${JSON.stringify(packageFile('dist/core/session/record/session-record'))});
    const record = new SessionRecord(process.argv[1]);
    for (let n = 0; n < 200; n++) record.append({ type: 'notice', payload: { step: 'n' + n, text: 'x'.repeat(9000) } });`;
  await Promise.all(
    [1, 2, 3].map(() => promisify(execFile)(process.execPath, ['-e', script, record.paths.dir])),
  );
  const steps = fs
    .readFileSync(record.paths.events, 'utf8')
    .trim()
    .split('\n')
    .slice(1)
    .map((line) => JSON.parse(line).payload.step);
  expect(steps).toEqual(Array.from({ length: 200 }, (_, n) => `n${n}`));
});

test('damage in the middle and a newer format are named, and a removed record is not written back to life', () => {
  const record = fresh();
  fs.appendFileSync(record.paths.events, 'garbage\n');
  expect(() => new SessionRecord(record.paths.dir)).toThrow(/damaged: line 2/);
  expect(() => fresh(FORMAT + 1)).toThrow(/newer tilth/);

  const removed = fresh();
  fs.rmSync(removed.paths.dir, { recursive: true });
  expect(() => removed.append(paid(1))).toThrow(/no events\.jsonl/);
  expect(fs.existsSync(removed.paths.dir)).toBe(false);
});

test('the derived files can all be written again from the log', () => {
  const record = fresh();
  record.append(paid(5), { type: 'commit', payload: { task_id: 'T-001', sha: 'abc' } });
  const derived = () =>
    fs
      .readdirSync(record.paths.dir)
      .filter((name) => name !== 'events.jsonl')
      .map((name) => path.join(record.paths.dir, name));
  const before = derived().map((file) => fs.readFileSync(file, 'utf8'));
  expect(before).toHaveLength(4);
  for (const file of derived()) fs.rmSync(file);
  new SessionRecord(record.paths.dir).project();
  expect(derived().map((file) => fs.readFileSync(file, 'utf8'))).toEqual(before);
});

test('an id matches by a unique start or end', () => {
  const ids = ['20260101-000000-aaaaaa', '20260102-000000-bbbbbb'];
  expect(['20260102', 'aaa', '000000', ''].map((given) => matchSessionId(ids, given))).toEqual([
    ids[1],
    ids[0],
    null,
    null,
  ]);
  expect(() => matchSessionId(ids, '2026')).toThrow(/fits 2 sessions/);
});

test('a record that a newer release has gone on with is refused by name, and not called damaged', () => {
  const { paths } = fresh();
  fs.appendFileSync(paths.events, `${JSON.stringify({ ts: '', type: 'steer', payload: { message: [] } })}\n`);
  expect(() => new SessionRecord(paths.dir)).toThrow('damaged');
  fs.writeFileSync(paths.checkpoint, JSON.stringify({ format: FORMAT + 1 }, null, 2));
  expect(() => new SessionRecord(paths.dir)).toThrow('newer tilth');
});
