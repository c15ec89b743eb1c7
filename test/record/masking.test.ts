import fs from 'node:fs';
import fc from 'fast-check';
import { KeyMask } from '../../core/sandbox/output';
import { launchedKeys, saveLaunch } from '../../core/session/launch';
import { createRecord } from '../../core/session/record/catalog';
import { FORMAT } from '../../core/session/record/events';
import { lacksKey } from '../../core/session/record/masking';
import { SessionRecord } from '../../core/session/record/session-record';
import { fingerprintOf, MASK, masked, spellingsOf } from '../../core/text/api-keys';
import { scratchDir } from '../support/scratch';

const KEYS = ['sk-no-key-required', 'sk-no-key-required-2', 'nq"uo\\te$&.*0123456', '123456789012'];
const [KEY] = KEYS;
const root = scratchDir();
const fresh = (keys = KEYS) =>
  createRecord(fs.mkdtempSync(`${root}/`), [{ type: 'session_start', payload: { format: FORMAT } }], keys);
const steer = (message) => ({ type: 'steer', payload: { task_id: null, message } });
const messages = ({ state }) => state.steers.map(({ message }) => message);

function unmasked({ paths }, keys) {
  const record = new SessionRecord(paths.dir);
  record.unmask(() => keys);
  return record;
}

const text = fc
  .array(fc.constantFrom(...KEYS.flatMap(spellingsOf), MASK, '[redacted', ']', 'sk-', '\n', '\\', '"', 'é'))
  .map((parts) => parts.join(''));

test('no key reaches the log, even from a writer that lacks it, and a reader that has it gets the true text', () => {
  const property = fc.property(fc.array(text, { maxLength: 4 }), (texts) => {
    const record = fresh();
    for (const message of texts) record.append(steer(message));
    const log = fs.readFileSync(record.paths.events, 'utf8');
    for (const spelling of KEYS.flatMap(spellingsOf)) expect(log).not.toContain(spelling);
    expect(messages(unmasked(record, KEYS))).toEqual(texts);
    for (const message of messages(record)) expect(masked(message, KEYS)).toBe(message);
  });
  fc.assert(property, { seed: 11, numRuns: 60 });
});

test("a mask in a tool's result is final, and one that is merely spelt gives no key", () => {
  const record = fresh();
  const heard = [];
  const worker = new SessionRecord(record.paths.dir, ({ payload }) => heard.push(payload));
  worker.unmask(() => KEYS);
  const ofCall = { task_id: 'T-001', iter: 1, tool: 'bash' };
  const args = { command: `echo ${MASK} ${KEY}`, masks: [fingerprintOf(KEY).digest] };
  worker.append(
    { type: 'tool_call', payload: { ...ofCall, args } },
    { type: 'tool_result', payload: { ...ofCall, result: KEY } },
  );
  expect(heard.slice(1)).toMatchObject([{ args }, { result: MASK }]);
});

test('a key that is not at hand is marked as such, and restored once it turns up in any text', () => {
  const record = fresh();
  record.append(steer(`use ${KEY}`), steer(`say ${MASK}`));
  const reader = unmasked(record, ['sk-some-other-key-123']);
  expect(messages(reader).map(lacksKey)).toEqual([true, false]);
  reader.unmask(() => ({ checks: [{ run: `grep "${KEY}" config` }] }));
  expect(messages(reader)).toEqual([`use ${KEY}`, `say ${MASK}`]);
});

test("a launch keeps the keys of the session's earlier shells", () => {
  const home = { dir: scratchDir() };
  for (const key of ['first', 'second', 'first', 'third'])
    saveLaunch(home, 'id', { dir: '', envFile: '', env: { TILTH_API_KEY: key }, settings: null });
  expect(launchedKeys(home, 'id').sort()).toEqual(['first', 'second', 'third']);
});

test("a command's output is masked by a fingerprint alone, wherever the stream is cut", () => {
  const output = Buffer.from(`task-1 ${KEY} sk-${KEY}\nsk-no`);
  for (let size = 1; size < output.length; size++) {
    const mask = new KeyMask([fingerprintOf(KEY)]);
    const pieces = [];
    for (let at = 0; at < output.length; at += size) pieces.push(mask.push(output.subarray(at, at + size)));
    expect(`${Buffer.concat([...pieces, mask.rest()])}`).toBe(`task-1 ${MASK} sk-${MASK}\nsk-no`);
  }
});
