import fs from 'node:fs';
import path from 'node:path';
import { snapshotRef } from '../../core/git/refs';
import { Repo } from '../../core/git/repo';
import { Worktree } from '../../core/git/worktree';
import { cleanse, reset } from '../../core/session/cleanup/cleanse';
import { prune } from '../../core/session/cleanup/prune';
import { listRecoveries, writeRecovery } from '../../core/session/cleanup/recovery';
import { commitFiles, git, makeRepo, writeFiles } from '../support/scratch';
import { newHome } from '../support/world';
import { addRemote, refs, withSession } from './support';

const repoOf = (world) => Repo.open(world.repo, world.env);
const subjectOf = async (world) => ({
  id: world.id,
  paths: world.record.paths,
  record: world.record,
  repo: await repoOf(world),
});
const resetIt = async (world) => reset(world.home, await subjectOf(world));
const partsOf = ({ saved }) => Object.fromEntries(saved.parts.map(({ name, commit }) => [name, commit]));
const asUser = (dir, ...args) => git(dir, '-c', 'user.name=T', '-c', 'user.email=t@example.com', ...args);

async function land(world) {
  world.git('merge', '--quiet', '--ff-only', world.branch());
  return cleanse(world.home, world.record, await repoOf(world));
}

describe('recovery refs', () => {
  test('what has landed gets none, whatever snapshots led to it', async () => {
    const world = await withSession();
    await (
      await repoOf(world)
    ).extendChain(snapshotRef(world.id, 'T-001'), world.git('rev-parse', 'main^{tree}'));
    expect((await land(world)).saved).toBeNull();
    expect(refs(world, 'refs')).toEqual(['refs/heads/main']);
  });

  test('a copy on the remote, under the name of the session, is not counted on', async () => {
    const world = await withSession();
    addRemote(world);
    world.git('push', '--quiet', 'origin', world.branch());
    expect((await resetIt(world)).saved).toMatchObject({ tip: world.tip });
  });

  test('no number of newer ones pushes out an only copy, and prune drops just those that add nothing', async () => {
    const thrownAway = await withSession({ home: newHome() });
    const { home } = thrownAway;
    await resetIt(thrownAway);
    const repo = await repoOf(thrownAway);
    const tip = await repo.resolve('main');
    for (let count = 0; count < 32; count++)
      await writeRecovery(repo, `old-${count}`, 'Landed', { tip, tree: await repo.treeOf(tip), parts: [] });

    const world = await withSession({ home, repo: thrownAway.repo });
    const leftovers = world.git('commit-tree', '-m', 'Put back', '-p', tip, `${world.tip}^{tree}`);
    world.git('update-ref', `refs/tilth/displaced/${world.id}`, leftovers);
    // Sessions that are made within one second have the same first commit.
    git(world.workspace, 'commit', '--quiet', '--amend', '-m', 'T-001: Another');
    await land(world);
    expect(await listRecoveries(repo)).toHaveLength(34);

    expect((await prune(home, world.env, world.repo)).removed).toHaveLength(32);
    expect((await world.json('recover')).recoveries).toMatchObject([
      { session_id: world.id, landed: true, parts: [{ commit: leftovers }] },
      { session_id: thrownAway.id, landed: false, tip: thrownAway.tip },
    ]);
  });
});

describe("what the user's git holds for a worktree", () => {
  test('a staged version, a commit that was switched away from, and a stash are kept', async () => {
    const world = await withSession();
    const { workspace } = world;
    git(workspace, 'checkout', '--quiet', '--detach');
    const aside = commitFiles(workspace, { 'aside.txt': 'aside\n' });
    git(workspace, 'checkout', '--quiet', world.branch());
    writeFiles(workspace, { 'one.txt': 'stashed\n' });
    git(workspace, 'stash');
    writeFiles(workspace, { 'one.txt': 'staged\n' });
    git(workspace, 'add', 'one.txt');
    writeFiles(workspace, { 'one.txt': 'one\n' });

    const parts = partsOf(await land(world));
    expect(parts[`${aside.slice(0, 7)} left behind in workspace`]).toBe(aside);
    expect(world.git('show', `${parts['staged in workspace']}:one.txt`)).toBe('staged');
    expect(world.git('show', 'stash:one.txt')).toBe('stashed');
  });

  test('a commit that was amended is no reason for a ref', async () => {
    const world = await withSession();
    git(world.workspace, 'commit', '--quiet', '--amend', '-m', 'Reworded');
    expect((await land(world)).saved).toBeNull();
  });

  test.each([false, true])('a commit in a lane is kept (its folder deleted: %s)', async (deleted) => {
    const world = await withSession();
    const lane = world.file('worktrees', 'T-002');
    await Worktree.create(await repoOf(world), lane, world.tip);
    const commit = commitFiles(lane, { 'mine.txt': 'mine\n' });
    if (deleted) fs.rmSync(lane, { recursive: true });
    expect(Object.values(partsOf(await resetIt(world)))).toEqual([commit]);
  });

  test.each([
    ['in a tracked folder', 'src'],
    ['that was committed as a gitlink', 'vendor'],
  ])('a repo %s is moved aside with its history', async (_, folder) => {
    const world = await withSession({ files: { 'src/a.txt': 'a\n' } });
    const inner = path.join(world.workspace, folder);
    fs.mkdirSync(inner, { recursive: true });
    git(inner, 'init', '--quiet');
    asUser(inner, 'commit', '--allow-empty', '-m', 'Inner');
    commitFiles(world.workspace, {});
    const { rescued } = await land(world);
    expect(rescued.map((dir) => git(dir, 'log', '--format=%s'))).toEqual(['Inner']);
  });
});

describe('a submodule', () => {
  async function withSubmodule() {
    const repo = makeRepo();
    git(repo, '-c', 'protocol.file.allow=always', 'submodule', 'add', makeRepo(), 'deps/lib');
    commitFiles(repo, {});
    const world = await withSession({ repo });
    const worktree = await Worktree.create(await repoOf(world), world.workspace, world.tip);
    await worktree.attach(world.branch());
    const lib = path.join(world.workspace, 'deps/lib');
    return { world, lib };
  }

  test('that is untouched is not moved aside', async () => {
    const { world } = await withSubmodule();
    expect(await land(world)).toMatchObject({ saved: null, rescued: [] });
  });

  test.each([
    ['that the session points to', ({ world }) => commitFiles(world.workspace, {})],
    ['whose folder was deleted', ({ world }) => fs.rmSync(world.workspace, { recursive: true })],
  ])('keeps a commit %s', async (_, then) => {
    const { world, lib } = await withSubmodule();
    asUser(lib, 'commit', '--allow-empty', '-m', 'Patch');
    then({ world });
    const { rescued } = await resetIt(world);
    expect(rescued.map((dir) => git(dir, 'log', '--format=%s'))).toEqual(['Patch\nStart']);
  });

  test.each([
    ['a stash', ['stash'], ['show', 'stash:README.md'], 'Edited.'],
    ['an edit', ['status'], ['status', '--porcelain'], 'M README.md'],
  ])('keeps %s, in a repo that works', async (_, act, ask, answer) => {
    const { world, lib } = await withSubmodule();
    writeFiles(lib, { 'README.md': 'Edited.\n' });
    asUser(lib, ...act);
    const { rescued } = await land(world);
    expect(rescued.map((dir) => git(dir, ...ask))).toEqual([answer]);
  });
});
