import fs from 'node:fs';
import path from 'node:path';
import { snapshotRef } from '../../core/git/refs';
import { Repo } from '../../core/git/repo';
import { saveLaunch } from '../../core/session/launch';
import { commitFiles, git, writeFiles } from '../support/scratch';
import { newHome, spawnCli } from '../support/world';
import { checkouts, launchFile, refs, withSession } from './support';

const saveShell = (world) =>
  saveLaunch(world.home, world.id, { dir: world.file(), envFile: '', env: {}, settings: null });
const partsOf = ({ parts }) => Object.fromEntries(parts.map(({ name, commit }) => [name, commit]));

test('an id is never a path', async () => {
  const world = await withSession({ home: newHome() });
  const listing = () => fs.readdirSync(world.home.dir, { recursive: true });
  const before = listing();
  for (const id of ['..', '.', '', '../sessions', world.file(), `${world.id}/..`])
    expect(await world.json('reset', id, '-y')).toMatchObject({
      code: 2,
      error: expect.stringContaining('no session'),
    });
  expect(listing()).toEqual(before);
});

test('a damaged record goes, with its work saved, and its neighbour stays', async () => {
  const good = await withSession();
  const world = await withSession({ repo: good.repo });
  saveShell(world);
  writeFiles(world.workspace, { 'notes.txt': 'mine\n' });
  fs.appendFileSync(world.file('events.jsonl'), 'not json\n');
  fs.writeFileSync(world.file('checkpoint.json'), '{');
  expect(await world.json('cleanse', world.id, '-y')).toMatchObject({
    code: 2,
    hint: expect.stringContaining('reset'),
  });
  const { stdout } = await spawnCli(['reset', world.id, '-y', '--json'], { cwd: '/', env: world.env }).ended;
  expect(world.git('show', `${JSON.parse(stdout).recovery}:notes.txt`)).toBe('mine');
  expect([world.file(), launchFile(world)].filter(fs.existsSync)).toEqual([]);
  expect(refs(world, 'refs/heads/session')).toEqual([`refs/heads/${good.branch()}`]);
  expect(await good.json('status', good.id)).toMatchObject({ worktree: 'ok' });
});

test("with a damaged record, each task's last snapshot is saved, from a chain or from a bare tree", async () => {
  const world = await withSession();
  const repo = await Repo.open(world.repo, world.env);
  const [first, last, bare] = ['first', 'last', 'bare'].map((text) => {
    writeFiles(world.workspace, { 'work.txt': text });
    git(world.workspace, 'add', '-A');
    return git(world.workspace, 'write-tree');
  });
  git(world.workspace, 'reset', '--hard');
  for (const tree of [first, last]) await repo.extendChain(snapshotRef(world.id, 'T-002'), tree);
  world.git('update-ref', snapshotRef(world.id, 'T-003'), bare);
  await repo.extendChain(snapshotRef(world.id, 'T-001'), await repo.treeOf(world.tip));
  fs.appendFileSync(world.file('events.jsonl'), 'not json\n');

  const { parts } = await world.json('reset', world.id, '-y');
  expect(parts.map(({ name, commit }) => [name, world.git('show', '-s', '--format=%T %P', commit)])).toEqual([
    ['snapshots/T-002', `${last} ${world.tip}`],
    ['snapshots/T-003', `${bare} ${world.tip}`],
  ]);
});

test('a repo that was moved is found from inside it', async () => {
  const world = await withSession();
  writeFiles(world.workspace, { 'notes.txt': 'mine\n' });
  const moved = `${world.repo} moved`;
  fs.renameSync(world.repo, moved);
  const { stdout } = await spawnCli(['reset', world.id, '-y', '--json'], { cwd: moved, env: world.env })
    .ended;
  expect(git(moved, 'show', `${JSON.parse(stdout).recovery}:notes.txt`)).toBe('mine');
  expect(git(moved, 'branch', '--format=%(refname:short)')).toBe('main');
  expect(git(moved, 'worktree', 'list').split('\n')).toHaveLength(1);
});

test.each(['cleanse', 'reset'])(
  'with the repo deleted, %s keeps the last copy of the files',
  async (command) => {
    const world = await withSession();
    fs.rmSync(world.repo, { recursive: true });
    const { code, recovery, rescued, skipped } = await world.json(command, world.id, '-y');
    expect([code, recovery, skipped]).toEqual([
      0,
      null,
      [expect.stringContaining(`no longer at ${world.repo}`)],
    ]);
    expect(fs.readFileSync(path.join(rescued[0], 'one.txt'), 'utf8')).toBe('one\n');
    expect([fs.existsSync(world.workspace), fs.existsSync(world.file())]).toEqual([
      false,
      command === 'cleanse',
    ]);
  },
);

test('pieces that were removed by hand are skipped', async () => {
  const world = await withSession();
  world.git('worktree', 'remove', world.workspace);
  world.git('branch', '-D', world.branch());
  expect(await world.json('reset', world.id, '-y')).toMatchObject({
    code: 0,
    removed: [`the record ${world.file()}`],
    skipped: [expect.stringContaining('the worktree'), expect.stringContaining('the branch')],
  });
});

test('a stale folder and commits on a detached HEAD are saved too', async () => {
  const world = await withSession();
  writeFiles(world.file('workspace.stale-1'), { 'old.txt': 'old\n' });
  git(world.workspace, 'checkout', '--quiet', '--detach');
  const detached = commitFiles(world.workspace, { 'aside.txt': 'aside\n' });
  const parts = partsOf(await world.json('reset', world.id, '-y'));
  expect(parts['HEAD of workspace']).toBe(detached);
  expect(world.git('show', `${parts['workspace.stale-1']}:old.txt`)).toBe('old');
  expect(world.git('status', '--porcelain')).toBe('?? .tilth/');
});

describe('a clean-up that was cut after it had saved the work and removed the worktree', () => {
  async function cutShort(command) {
    const world = await withSession({ home: newHome() });
    writeFiles(world.workspace, { 'notes.txt': 'mine\n' });
    world.git(
      'update-ref',
      `refs/tilth/wip/${world.id}/T-002`,
      world.git('commit-tree', '-m', 'Lane', 'HEAD^{tree}'),
    );
    world.git('merge', '--quiet', world.branch());
    // The user's own git holds the lock that every deletion of a ref needs.
    const lock = path.join(world.repo, '.git/packed-refs.lock');
    fs.writeFileSync(lock, '');
    fs.utimesSync(lock, 0, 0);
    expect(await world.json(command, '-y')).toMatchObject({ code: 1 });
    fs.rmSync(lock);
    expect(await world.json('status')).toMatchObject({
      worktree: 'missing',
      next: `tilth ${command} ${world.id}`,
    });
    expect(await world.json('resume')).toMatchObject({ code: 2 });
    return world;
  }

  test.each([
    ['cleanse', ['cleanse', '-y']],
    ['reset', ['reset', '-y']],
    ['cleanse', ['prune']],
    ['reset', ['prune']],
  ])('%s is finished by %j', async (command, again) => {
    const world = await cutShort(command);
    expect(await world.json(...again)).toMatchObject({ code: 0 });
    expect((await world.json('recover')).recoveries).toMatchObject([
      { tip: world.tip, uncommitted: ['notes.txt'], parts: [{ name: 'wip/T-002' }] },
    ]);
    expect(refs(world, 'refs')).toEqual(['refs/heads/main', `refs/tilth/recovery/${world.id}`]);
    expect((await world.json('info')).sessions).toMatchObject(
      command === 'reset' ? [] : [{ archived: true }],
    );
  });
});

test('prune clears what has no session, and leaves sessions, damaged ones too, and branches alone', async () => {
  const home = newHome();
  const kept = await withSession({ home });
  const [damaged, gone] = [
    await withSession({ home, repo: kept.repo }),
    await withSession({ home, repo: kept.repo }),
  ];
  fs.rmSync(damaged.file('events.jsonl'));
  for (const world of [kept, gone]) {
    saveShell(world);
    fs.utimesSync(launchFile(world), 0, 0);
  }
  fs.rmSync(gone.file(), { recursive: true });
  writeFiles(gone.file(), { 'outputs/late.log': '' });

  expect(await kept.json('prune')).toMatchObject({ code: 0, removed: { length: 3 } });
  expect(fs.readdirSync(home.sessionsDir).sort()).toEqual([kept.id, damaged.id].sort());
  expect([kept, gone].map(launchFile).map(fs.existsSync)).toEqual([true, false]);
  expect([checkouts(kept), refs(kept, 'refs/heads/session').length]).toEqual([3, 3]);
  expect((await kept.tilth('prune')).stdout).toBe('There is nothing to clear.\n');
});
