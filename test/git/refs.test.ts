import fs from 'node:fs';
import path from 'node:path';
import { sessionBranch, skippedRef, snapshotRef, wipRef } from '../../core/git/refs';
import { commitFiles, git, makeRepo, writeFiles } from '../support/scratch';
import { exists, leaveStale, watchedGit, worktreeOf } from './support';

const ourRefs = (root) => git(root, 'for-each-ref', '--format=%(refname)', 'refs/tilth');

test('moves a ref only from where it is expected, and may be told twice', async () => {
  const { root, repo, base } = await worktreeOf();
  const [one, two] = [commitFiles(root, {}, 'One'), commitFiles(root, {}, 'Two')];
  const ref = `refs/heads/${sessionBranch('s')}`;
  await repo.setRef(ref, one, base);
  await repo.setRef(ref, one, base);
  await expect(repo.setRef(ref, two, base)).rejects.toThrow(`but expected ${base}`);
  await expect(repo.setRef(ref, two, null)).rejects.toThrow('already exists');
  expect(git(root, 'rev-parse', 'session/s')).toBe(one);
});

test('deletes a ref or all under it, packed or not, and no neighbour', async () => {
  const { root, repo, base } = await worktreeOf();
  for (const ref of [wipRef('s', 'T-1'), wipRef('s2', 'T-1'), skippedRef('s', 'T-1')])
    await repo.setRef(ref, base);
  git(root, 'pack-refs', '--all');
  await repo.setRef(wipRef('s', 'T-2'), base);
  for (const prefix of ['wip/s', 'wip/s/', 'skipped/s/T-1', 'wip/*/T-1'])
    await repo.deleteRefs(`refs/tilth/${prefix}`);
  expect(ourRefs(root)).toBe('refs/tilth/wip/s2/T-1');
});

test("clears a stale lock on our refs, never on the user's", async () => {
  const { root, repo, base } = await worktreeOf();
  const next = commitFiles(root, {});
  const lock = (ref) => leaveStale(path.join(root, '.git', `${ref}.lock`));
  for (const ref of ['refs/heads/session/s', wipRef('s', 'T-1')]) {
    lock(ref);
    await repo.setRef(ref, next);
    expect(git(root, 'rev-parse', ref)).toBe(next);
    lock(ref);
    await repo.deleteRefs(ref);
    expect(await repo.resolve(ref)).toBeNull();
  }
  const users = [lock('refs/heads/main'), lock('packed-refs')];
  await repo.setRef(wipRef('s', 'T-1'), base);
  await expect(repo.setRef('refs/heads/main', base)).rejects.toThrow('main.lock');
  await expect(repo.deleteRefs('refs/tilth')).rejects.toThrow('packed-refs.lock');
  await expect(repo.deleteRefs('refs/tilth')).rejects.toThrow('packed-refs.lock');
  expect(users.map((file) => exists(file))).toEqual([true, true]);
});

test('clears the packed-refs lock of a deletion that was killed', async () => {
  const watched = watchedGit();
  const { root, repo, base } = await worktreeOf(makeRepo(), watched.env);
  await repo.setRef(wipRef('s', 'T-1'), base);
  git(root, 'pack-refs', '--all');
  watched.reset('before 2');
  await expect(repo.deleteRefs('refs/tilth')).rejects.toThrow('SIGKILL');
  fs.utimesSync(path.join(root, '.git/tilth/deleting-refs'), 999, 999);
  for (const name of ['packed-refs.lock', 'packed-refs.new']) leaveStale(path.join(root, '.git', name));
  await repo.deleteRefs('refs/tilth');
  expect(ourRefs(root)).toBe('');
});

test("a snapshot's ref keeps its tree through gc, and shows in neither log nor fsck", async () => {
  const { root, repo, base, dir, worktree } = await worktreeOf();
  writeFiles(dir, { new: 'work' });
  const { tree } = await worktree.snapshot(base);
  await repo.setRef(snapshotRef('s', 'T-1'), tree);
  expect(git(root, 'log', '--all', '--format=%H')).toBe(base);
  git(root, 'gc', '--prune=now');
  expect(git(root, 'fsck', '--strict')).toBe('');
  expect(git(root, 'show', `${snapshotRef('s', 'T-1')}:new`)).toBe('work');
  expect((await worktree.snapshot(base)).tree).toBe(tree);
});
