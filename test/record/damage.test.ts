import fs from 'node:fs';
import fc from 'fast-check';
import { Sessions } from '../../activities/sessions';
import { locateHome } from '../../core/inputs/settings/environment';
import { realDependencies } from '../../core/session/dependencies';
import { createRecord, newSessionId, sessionDir } from '../../core/session/record/catalog';
import { FORMAT } from '../../core/session/record/events';
import { SessionRecord } from '../../core/session/record/session-record';
import { acquireLock, withLock } from '../../core/system/lock';
import { scratchDir, until } from '../support/scratch';

const home = locateHome({ TILTH_HOME: scratchDir() });
const fresh = () =>
  createRecord(sessionDir(home, newSessionId()), [{ type: 'session_start', payload: { format: FORMAT } }]);
const steer = (message) => ({ type: 'steer', payload: { task_id: null, message } });
const messages = ({ state }) => state.steers.map(({ message }) => message);
const sizeOf = ({ paths }) => fs.statSync(paths.events).size;

function zero({ paths }, from, to) {
  fs.writeFileSync(paths.events, fs.readFileSync(paths.events).fill(0, from, to));
}

function expectLastAppendIgnored({ paths }) {
  const reader = new SessionRecord(paths.dir);
  expect(messages(reader)).toEqual(['kept']);
  reader.append(steer('after'));
  expect(messages(new SessionRecord(paths.dir))).toEqual(['kept', 'after']);
}

test('a last append with any of its sectors unwritten is ignored whole, and then cut off', () => {
  const lengths = fc.array(fc.nat(1500), { minLength: 1, maxLength: 4 });
  const property = fc.property(lengths, fc.array(fc.nat(), { minLength: 1, maxLength: 3 }), (sizes, lost) => {
    const record = fresh();
    record.append(steer('kept'));
    const start = sizeOf(record);
    record.append(...sizes.map((size) => steer('x'.repeat(size))));
    const end = sizeOf(record);
    for (const at of lost.map((offset) => start + (offset % (end - start)))) {
      const sector = at - (at % 512);
      zero(record, Math.max(start, sector), Math.min(end, sector + 512));
    }
    expectLastAppendIgnored(record);
  });
  fc.assert(property, { seed: 5, numRuns: 60 });
});

test('so is one whose unwritten sector ends just before a line break within it', () => {
  const record = fresh();
  record.append(steer('kept'));
  const start = sizeOf(record);
  const envelope = JSON.stringify({ ts: new Date(), ...steer('') }).length;
  record.append(steer('x'.repeat(511 - start - envelope)), steer('second'));
  expect(fs.readFileSync(record.paths.events, 'latin1').slice(511, 513)).toBe(' \n');
  zero(record, start, 512);
  expectLastAppendIgnored(record);
});

test('zeros in an append that another follows are damage', () => {
  const record = fresh();
  const start = sizeOf(record);
  record.append(steer('lost'));
  const end = sizeOf(record);
  record.append(steer('later'));
  zero(record, start, end - 1);
  expect(() => new SessionRecord(record.paths.dir)).toThrow(/damaged: line 2/);
});

test('the worker cuts the steps of a damaged record, lets go of it, and takes it up again once mended', async () => {
  const log = jest.fn();
  const sessions = new Sessions(realDependencies(home, log));
  const [record, other] = [fresh(), fresh()];
  const whole = fs.readFileSync(record.paths.events);
  const step = sessions.open(record.id).registry.run(
    'T-001',
    () => false,
    (signal) => until(() => signal.aborted),
  );
  fs.appendFileSync(record.paths.events, 'garbage\n');
  await step;
  await until(() => sessions.all.length === 0);
  expect(log).toHaveBeenCalledWith('record_unreadable', {
    session: record.id,
    error: expect.stringContaining('damaged: line 2'),
  });
  expect([sessions.open(record.id), sessions.isDamaged(record.id)]).toEqual([null, true]);
  expect(sessions.open(other.id).id).toBe(other.id);

  fs.writeFileSync(record.paths.events, whole);
  await until(() => sessions.all.some(({ id }) => id === record.id));
  expect(sessions.isDamaged(record.id)).toBe(false);
  for (const { paths } of [record, other]) fs.rmSync(paths.dir, { recursive: true });
  await until(() => sessions.all.every(({ gone }) => gone));
});

test('a lock that is never let go stops no reader, and fails a writer with its cause', async () => {
  const record = fresh();
  record.append(steer('first'));
  const release = await acquireLock(record.paths.events, 0);
  expect(messages(new SessionRecord(record.paths.dir))).toEqual(['first']);
  expect(() => record.append(steer('refused'))).toThrow(/holds the lock on .*events\.jsonl/);
  await expect(withLock(record.paths.events, async () => {}, 0)).rejects.toThrow(/has not let go/);
  release();
  record.append(steer('second'));
  expect(messages(record)).toEqual(['first', 'second']);
});
