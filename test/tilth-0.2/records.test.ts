import fs from 'node:fs';
import path from 'node:path';
import { packageFile } from '../../core/system/package';
import { addRemote, refs } from '../cleanup/support';
import { fakeGh } from '../remote/support';
import { commitFiles, git } from '../support/scratch';
import { makeWorld } from '../support/world';
import { oldSession, recordFiles } from './fixture';

const ONE_EACH = ['T-001: Task 1', 'T-002: Task 2', 'T-003: Task 3'];
const attempts = (...endings) => [[1, 'done'], ...endings.map((ending) => [2, ending])];
const outline = ({ tasks }) => tasks.map(({ id, title, status }) => `${id} ${title} ${status}`);

test('a failed session is listed and shown, with the tasks that it never began, and is not written to', async () => {
  const world = await oldSession(attempts('iter_cap'));
  const before = recordFiles(world);
  expect((await world.json('info')).sessions).toMatchObject([
    { id: world.id, stop: 'iter_cap', tasks_done: 1, tasks_total: 3 },
  ]);
  const status = await world.json('info', world.id);
  expect(status).toMatchObject({
    state: 'stopped',
    worktree: 'ok',
    spend_usd: 0.5,
    tokens: 200,
    proof: 'none',
  });
  expect(outline(status)).toEqual(['T-001 Task 1 done', 'T-002 Task 2 failed', 'T-003 Task 3 pending']);
  expect(await world.json('resume', '--check-only')).toMatchObject({
    resumable: true,
    agents: [{ name: 'T-002' }],
  });
  expect(recordFiles(world)).toEqual(before);
});

test('a resume unwinds a row of FAILED commits, has their work reviewed, and replaces their pushed copy', async () => {
  const world = await oldSession(attempts('iter_cap', 'no_case'));
  const bare = addRemote(world);
  expect(await world.json('push')).toMatchObject({ code: 0, outcome: 'created' });
  const log = recordFiles(world)['events.jsonl'];
  fs.rmSync(world.file('workspace'), { recursive: true });

  expect(await world.json('resume')).toMatchObject({
    code: 0,
    target: 'main',
    proof: 'current',
    spend_usd: 0.756,
  });
  expect(world.subjects()).toEqual(ONE_EACH);
  expect(world.asked('evaluator', 'T-002')[0].prompt).toMatch(/old-1\.txt[^]*old-2\.txt/);
  expect(recordFiles(world)['events.jsonl'].startsWith(log)).toBe(true);
  expect(fs.readFileSync(world.file('ledger/T-001.jsonl'), 'utf8')).toContain('Old verdict');

  expect(await world.json('push')).toMatchObject({ code: 0, outcome: 'replaced' });
  expect(await world.json('cleanse', '-y')).toMatchObject({ code: 0, archived: true });
  expect(git(bare, 'log', '--reverse', '--format=%s', `main..${world.branch()}`)).toBe(ONE_EACH.join('\n'));
});

test.each(['killed', 'killed before its commit'])('a task that was %s gets its commit', async (ending) => {
  const world = await oldSession(attempts(ending));
  fs.appendFileSync(world.file('events.jsonl'), '{"ts":"2026-01-02T03:04:05Z","ty');
  expect(await world.json('resume')).toMatchObject({ code: 0, stop: 'all_done' });
  expect(world.subjects()).toEqual(ONE_EACH);
  expect(world.git('show', '--format=', '--name-only', `${world.branch()}^`)).toBe('T-002.txt\nold-1.txt');
});

test('a skip takes the FAILED commit off the branch, also when the checkout is on an unrelated branch', async () => {
  const world = await oldSession(attempts('iter_cap'));
  const base = world.git('rev-parse', 'main');
  world.git('checkout', '--quiet', '--orphan', 'pages');
  commitFiles(world.repo, {});
  expect(await world.json('skip', '--task', 'T-002')).toMatchObject({ code: 0 });
  expect(world.events('target_set')).toEqual([{ base, target: 'main' }]);
  expect(world.subjects()).toEqual(['T-001: Task 1']);
  expect(world.git('show', `refs/tilth/skipped/${world.id}/T-002:old-1.txt`)).toBe('T-002');
});

test('a pull request tells of a FAILED commit that a resume of its own left in the branch', async () => {
  const world = await oldSession([...attempts('iter_cap', 'done'), [3, 'done']]);
  addRemote(world);
  const gh = fakeGh(world);
  expect(await world.json('resume')).toMatchObject({ code: 0, state: 'done' });
  expect(await world.json('pr')).toMatchObject({ code: 0, stderr: expect.stringContaining('not reviewed') });
  expect(gh.body()).toMatch(/Unreviewed work[^]*T-002: FAILED[^]*Old verdict on T-003/);
});

test('a reset saves the uncommitted files of a killed session', async () => {
  const world = await oldSession(attempts('killed'));
  const { recovery } = await world.json('reset', world.id, '-y');
  expect(world.git('diff', '--name-only', `${recovery}^`, recovery)).toBe('old-1.txt');
  expect([fs.existsSync(world.file()), refs(world, 'refs/heads')]).toEqual([false, ['refs/heads/main']]);
});

test('a session that it cleansed stays archived, and can be reset', async () => {
  const world = await oldSession(attempts('iter_cap'), { archived: true });
  expect(await world.json('resume', world.id)).toMatchObject({ code: 2 });
  expect(await world.json('cleanse', world.id)).toMatchObject({ code: 0, removed: [] });
  expect(await world.json('reset', world.id, '-y')).toMatchObject({ code: 0, recovery: null });
  expect(fs.existsSync(world.file())).toBe(false);
});

const SAMPLE = packageFile('../shared/tilth-0.2-session/20261231-085416-122560');

(fs.existsSync(SAMPLE) ? test : test.skip)(
  'the sample record is shown, cleansed and reset without its repo',
  async () => {
    const world = await makeWorld();
    world.id = path.basename(SAMPLE);
    fs.cpSync(SAMPLE, world.file(), { recursive: true });
    const status = await world.json('status', world.id);
    expect(status).toMatchObject({ stop: 'iter_cap', worktree: 'missing', spend_usd: 0.012, tokens: 16322 });
    expect(outline(status)).toEqual(['T-001 Part 1 done', 'T-002 Part 2 failed']);
    for (const command of ['resume', 'push'])
      expect(await world.json(command, world.id)).toMatchObject({
        code: 2,
        error: expect.stringContaining('no longer at'),
      });
    expect(await world.json('cleanse', world.id, '-y')).toMatchObject({ code: 0, archived: true });
    expect(await world.json('reset', world.id, '-y')).toMatchObject({ code: 0 });
    expect(fs.existsSync(world.file())).toBe(false);
  },
);
