// The fixtures are records and refs that release 0.1.0 wrote, with its paths replaced by /REPO and /HOME.
// Each `status.json` is what that release's own `tilth status` said.
import fs from 'node:fs';
import path from 'node:path';
import { loadSettings } from '../../core/inputs/settings/load-settings';
import { saveLaunch } from '../../core/session/launch';
import { SessionRecord } from '../../core/session/record/session-record';
import { makeWorld } from '../support/in-process';
import { git, scratchDir, writeFiles } from '../support/scratch';
import { accept, COST, submit, write } from '../support/script';

const project = { checks: ['test -f README.md'] };
const lanes = [{ front: 'depends_on: []' }, { front: 'depends_on: []' }];

async function restore(name, options) {
  const fixture = path.join(__dirname, '../fixtures/format-1', name);
  const repo = scratchDir();
  git(repo, 'init', '--quiet', '--initial-branch=empty');
  git(repo, 'fetch', '--quiet', path.join(fixture, 'repo.bundle'), 'refs/*:refs/*');
  git(repo, 'switch', '--quiet', 'main');
  git(repo, 'config', 'user.name', 'Test');
  git(repo, 'config', 'user.email', 'test@example.com');

  const world = await makeWorld({ repo, project, ...options });
  world.id = fs.readdirSync(fixture).find((entry) => /^\d/.test(entry));
  const record = path.join(fixture, world.id);
  for (const file of fs.readdirSync(record, { recursive: true })) {
    if (fs.statSync(path.join(record, file)).isDirectory()) continue;
    const text = fs.readFileSync(path.join(record, file), 'utf8');
    writeFiles(world.file(), {
      [file]: text
        .replace(/http:[^"]+\/v1/, world.model.url)
        .replaceAll('/REPO', repo)
        .replaceAll('/HOME', world.home.dir),
    });
  }

  // This home has a worker, and so shows no session as crashed.
  const { state, ...before } = JSON.parse(fs.readFileSync(path.join(fixture, 'status.json'), 'utf8'));
  const log = fs.readFileSync(world.file('events.jsonl'), 'utf8');
  expect(await world.json('status', world.id)).toMatchObject({
    ...before,
    state: state.replace('crashed', 'running'),
  });
  return {
    world,
    before,
    isLogIntact: () => fs.readFileSync(world.file('events.jsonl'), 'utf8').startsWith(log),
  };
}

test('a session that was left running goes on in the same conversations, and buys no reply again', async () => {
  const { world, before, isLogIntact } = await restore('running', {
    tasks: lanes,
    worker: { 'T-001': () => submit() },
    evaluator: () => accept(),
  });
  // The shell's settings are kept beside the record, and an upgrade finds them there.
  const { home, id, env } = world;
  saveLaunch(home, id, { dir: world.file(), envFile: home.envFile, env, settings: loadSettings(env) });
  expect(await world.json('resume', world.id)).toMatchObject({ code: 0, proof: 'current' });

  expect(world.subjects().sort()).toEqual(['T-001: Task 1', 'T-002: Task 2']);
  expect([world.committed('ran.txt'), world.committed('a.txt')]).toEqual(['ran', 'written']);
  expect(world.asked('worker')).toMatchObject([
    {
      task: 'T-001',
      messages: [
        { role: 'system' },
        { role: 'user' },
        { role: 'assistant', reasoning: 'First the command.', tool_calls: [{ function: { name: 'bash' } }] },
        { role: 'tool' },
        { role: 'assistant', tool_calls: [{ function: { name: 'write_file' } }] },
        { role: 'tool' },
      ],
    },
  ]);
  expect((await world.json('status')).spend_usd).toBeCloseTo(before.spend_usd + 3 * COST);
  expect(isLogIntact()).toBe(true);
});

test('a review that was left in mid-conversation is read with its reply, and the nudge that followed', async () => {
  const { world } = await restore('running', { tasks: lanes });
  const conversations = [...new SessionRecord(world.file()).state.conversations.values()];
  expect(conversations.find(({ role }) => role === 'evaluator')).toMatchObject({
    task: 'T-002',
    turns: [{ reply: { text: 'It looks fine.' }, notes: [expect.stringContaining('submit_verdict')] }],
  });
});

test('a failed lane is tried again on the work that it left', async () => {
  const worker = { 'T-002': [write('more.txt', 'more\n'), submit()] };
  const { world, isLogIntact } = await restore('failed-lane', { tasks: lanes, worker });
  expect(await world.json('resume', world.id, '--iterations', '5')).toMatchObject({
    code: 0,
    proof: 'current',
  });
  expect(world.tree()).toEqual(['README.md', 'T-001.txt', 'failed.txt', 'more.txt']);
  expect(isLogIntact()).toBe(true);
});

test('a finished session keeps its Proof and its ledger, and takes a revision', async () => {
  const { world } = await restore('finished', { tasks: 2 });
  const ledger = fs.readFileSync(world.file('ledger/T-001.jsonl'), 'utf8');
  expect(await world.json('revise', world.id, '--message', 'One more.')).toMatchObject({
    code: 0,
    proof: 'current',
  });
  expect(world.subjects()).toHaveLength(3);
  expect(fs.readFileSync(world.file('ledger/T-001.jsonl'), 'utf8')).toBe(ledger);
});

test('an archived session has its `done` and `accept` ended, and cannot run again', async () => {
  const { world } = await restore('archived');
  expect(new SessionRecord(world.file()).state.jobs).toMatchObject([
    { kind: 'done', ended: true, failure: null },
    { kind: 'accept', ended: true, failure: null },
  ]);
  expect(await world.json('resume', world.id)).toMatchObject({
    code: 2,
    error: expect.stringContaining('archived'),
  });
});
