import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Worktree } from '../../core/git/worktree';
import { commitFiles, git, makeRepo, scratchDir, writeFiles } from '../support/scratch';
import { BRANCH, exists, fingerprint, leaveStale, read, script, tripwire, worktreeOf } from './support';

test('makes a worktree that plain git knows, from a sparse linked checkout of a bare repo', async () => {
  const [bare, linked] = [scratchDir(), path.join(scratchDir(), 'linked')];
  git(bare, 'clone', '--bare', makeRepo({ 'a/a': 'a', 'b/b': 'b' }), '.');
  git(bare, 'worktree', 'add', linked, 'main');
  git(linked, 'sparse-checkout', 'set', 'a');
  const { dir, changed } = await worktreeOf(linked);
  expect(git(dir, 'status', '--short', '--branch')).toBe(`## ${BRANCH}`);
  expect(read(dir, 'b/b')).toBe('b');
  writeFiles(dir, { 'b/b': 'c' });
  expect(await changed()).toEqual(['b/b']);
  git(linked, 'worktree', 'remove', '--force', dir);
  expect(exists(dir)).toBe(false);
});

test("replaces a stale worktree, keeps its branch, and never prunes the user's", async () => {
  const { root, repo, dir } = await worktreeOf();
  const tip = commitFiles(dir, { done: 'done' });
  const unmounted = path.join(scratchDir(), 'work space');
  git(root, 'worktree', 'add', '--detach', unmounted);
  fs.rmSync(unmounted, { recursive: true });
  writeFiles(dir, { junk: 'j', '.git': 'broken' });
  await (await Worktree.create(repo, dir, tip)).attach(BRANCH);
  expect([git(dir, 'rev-parse', 'HEAD'), git(dir, 'status', '--short')]).toEqual([tip, '']);
  expect(git(root, 'worktree', 'list').split('\n')).toHaveLength(3);
});

test('lanes make, use and remove worktrees at once', async () => {
  const { root, repo, base } = await worktreeOf();
  const lane = async (name) => {
    const worktree = await Worktree.create(repo, path.join(scratchDir(), 'lane'), base);
    writeFiles(worktree.dir, { [name]: name });
    await repo.setRef(`refs/tilth/s/${name}`, (await worktree.snapshot(base)).tree);
    const paths = await repo.changedPaths(base, `refs/tilth/s/${name}`);
    await Promise.all([Worktree.remove(repo, worktree.dir), repo.deleteRefs(`refs/tilth/s/${name}`)]);
    return paths.join();
  };
  expect(await Promise.all([...'abcdef'].map(lane))).toEqual([...'abcdef']);
  expect(git(root, 'worktree', 'list').split('\n')).toHaveLength(2);
});

test('opens and removes a plain git worktree, through a link and without its .git file', async () => {
  const { root, repo, base } = await worktreeOf();
  const [real, link] = [scratchDir(), path.join(scratchDir(), 'link')];
  fs.symlinkSync(real, link);
  const dir = path.join(link, 'plain');
  git(root, 'worktree', 'add', '--detach', dir);
  fs.rmSync(path.join(dir, '.git'));
  writeFiles(dir, { 'cache/mod/a': 'a' });
  const worktree = Worktree.open(repo, dir);
  expect(worktree.gitDir).toBe(path.join(root, '.git/worktrees/plain'));
  expect(await worktree.edits()).toEqual(['cache/mod/a']);
  expect(await repo.changedPaths(base, (await worktree.snapshot(base)).tree)).toEqual(['cache/mod/a']);
  fs.chmodSync(path.join(dir, 'cache/mod'), 0o500);
  await Worktree.remove(repo, dir);
  await Worktree.remove(repo, dir);
  expect([exists(dir), exists(worktree.gitDir), Worktree.open(repo, dir)]).toEqual([false, false, null]);
});

test('does not open without an admin dir, removes without a repo, and never removes the repo', async () => {
  const { root, repo, dir, worktree } = await worktreeOf();
  fs.rmSync(worktree.gitDir, { recursive: true });
  expect(Worktree.open(repo, dir)).toBeNull();
  await Worktree.remove(null, dir);
  expect(exists(dir)).toBe(false);
  await expect(Worktree.remove(repo, path.dirname(root))).rejects.toThrow('holds the repo');
});

test('commits the snapshot with no hook run, and `git status` is true afterwards', async () => {
  const root = makeRepo({ a: '0\n' });
  const wire = tripwire();
  const hooks = ['pre-commit', 'post-checkout', 'reference-transaction', 'post-index-change'];
  for (const hook of hooks) script(wire.program, path.join(root, '.git/hooks', hook));
  const { repo, base, dir, worktree } = await worktreeOf(root);
  writeFiles(dir, { a: '1\n' });
  const commit = await repo.commitTree({
    ...(await worktree.snapshot(base)),
    parents: [base],
    message: 'T-1',
  });
  await repo.setRef(`refs/heads/${BRANCH}`, commit, base);
  writeFiles(dir, { later: 'l' });
  await worktree.setHead(commit, BRANCH);
  expect(wire.ran()).toBe(false);
  expect(git(dir, '--no-optional-locks', 'status', '--short', '--branch')).toBe(`## ${BRANCH}\n?? later`);
});

test.each(['merge', 'rebase', 'cherry-pick'])(
  'setHead mends a half-done %s and a replaced .git',
  async (command) => {
    const { root, base, dir, worktree } = await worktreeOf(makeRepo({ a: '0\n' }));
    commitFiles(root, { a: '1\n' });
    commitFiles(dir, { a: '2\n' });
    expect(() => git(dir, command, 'main')).toThrow();
    writeFiles(dir, { a: '0\n' });
    leaveStale(path.join(worktree.gitDir, 'index.lock'));
    fs.rmSync(path.join(dir, '.git'));
    git(dir, 'init');
    await worktree.setHead(base, BRANCH);
    expect(git(dir, 'status')).toBe(`On branch ${BRANCH}\nnothing to commit, working tree clean`);
    await worktree.setHead(base, null);
    expect(git(dir, 'status', '--short', '--branch')).toBe('## HEAD (no branch)');
  },
);

test("restore gives exactly the tree, by the tree's own ignore rules", async () => {
  const { base, dir, worktree } = await worktreeOf(
    makeRepo({ '.gitignore': '.env\n', a: 'a', 'd/b': 'b', c: 'c' }),
  );
  writeFiles(dir, { a: 'edited', new: 'new', '.env': 'secret' });
  fs.rmSync(path.join(dir, 'c'));
  const saved = await worktree.snapshot(base);
  const outside = scratchDir();
  writeFiles(outside, { b: 'outside' });
  fs.rmSync(path.join(dir, 'd'), { recursive: true });
  fs.symlinkSync(outside, path.join(dir, 'd'));
  writeFiles(dir, {
    '.gitignore': 'dist\n',
    'dist/x': 'x',
    'e/.gitignore': 'y',
    'e/y': 'y',
    a: 'later',
    c: 'c',
  });
  git(dir, 'init', 'nested');
  await worktree.restore(base, saved.tree);
  expect(await worktree.snapshot(base)).toEqual(saved);
  expect([read(dir, '.env'), read(outside, 'b')]).toEqual(['secret', 'outside']);
});

describe('advance', () => {
  async function setUp() {
    const made = await worktreeOf(makeRepo({ a: 'a', b: 'b', gone: 'g' }));
    fs.rmSync(path.join(made.root, 'gone'));
    return { ...made, next: commitFiles(made.root, { a: 'next', new: 'new' }) };
  }

  test('keeps unrelated edits, and later ones when it is called again', async () => {
    const { base, next, dir, worktree } = await setUp();
    writeFiles(dir, { b: 'mine', extra: 'mine' });
    await worktree.advance(base, next);
    await worktree.advance(base, next);
    expect(git(dir, 'write-tree')).toBe(git(dir, 'rev-parse', `${next}^{tree}`));
    await worktree.setHead(next, BRANCH);
    expect(await worktree.edits()).toEqual(['b', 'extra']);
    writeFiles(dir, { a: 'later' });
    await worktree.advance(base, next);
    expect(read(dir, 'a')).toBe('later');
  });

  test.each(['a', 'gone', 'new', 'new/inside'])(
    'refuses, changing nothing, with an edit at %s',
    async (name) => {
      const { base, next, dir, worktree, changed } = await setUp();
      writeFiles(dir, { [name]: 'mine' });
      await expect(worktree.advance(base, next)).rejects.toThrow(/in the way.*'(a|gone|new)'/);
      expect([await changed(), read(dir, name)]).toEqual([[name], 'mine']);
    },
  );

  test('accepts files that are already as they will be', async () => {
    const { base, next, dir, worktree } = await setUp();
    await worktree.restore(base, next);
    await worktree.advance(base, next);
    expect(git(dir, 'write-tree')).toBe(git(dir, 'rev-parse', `${next}^{tree}`));
  });

  test('finishes after git was killed among the files', async () => {
    const root = makeRepo({ '.gitattributes': 'm filter=die', a: 'a', z: 'z' });
    git(root, 'config', 'filter.die.smudge', 'test -e died || { touch died; kill -9 $PPID; }; cat');
    const { base, dir, worktree } = await worktreeOf(root);
    const next = commitFiles(root, { a: 'next', m: 'next', z: 'next' });
    await expect(worktree.advance(base, next)).rejects.toThrow('SIGKILL');
    writeFiles(dir, { m: 'ne' });
    await worktree.advance(base, next);
    expect([...'amz'].map((name) => read(dir, name))).toEqual(['next', 'next', 'next']);
  });
});

test('lists files and edits without writing, and nothing behind a link', async () => {
  const { root, dir, worktree } = await worktreeOf(
    makeRepo({ '.gitignore': 'junk', a: 'a', gone: 'g', 'd/x': 'x' }),
  );
  fs.rmSync(path.join(dir, 'gone'));
  fs.renameSync(path.join(dir, 'd'), path.join(dir, 'junk'));
  fs.symlinkSync('junk', path.join(dir, 'd'));
  git(dir, 'update-index', '--assume-unchanged', 'a');
  writeFiles(dir, { a: 'b', 'é f/-g': 'g' });
  const before = [fingerprint(root), fingerprint(dir)];
  expect(await worktree.listFiles()).toEqual(['.gitignore', 'a', 'd', 'é f/-g']);
  expect(await worktree.edits()).toEqual(['a', 'd', 'd/x', 'gone', 'é f/-g']);
  expect([fingerprint(root), fingerprint(dir)]).toEqual(before);
});

const hasReftable = spawnSync('git', ['init', '--ref-format=reftable', scratchDir()]).status === 0;

(hasReftable ? test : test.skip)('works in a repo whose refs are in a reftable', async () => {
  const root = scratchDir();
  git(root, 'clone', '--ref-format=reftable', makeRepo(), '.');
  const { base, dir, worktree } = await worktreeOf(root);
  expect(git(dir, 'status', '--short', '--branch')).toBe(`## ${BRANCH}`);
  git(dir, 'update-ref', 'CHERRY_PICK_HEAD', base);
  await worktree.setHead(base, null);
  expect(git(dir, 'status')).toBe('Not currently on any branch.\nnothing to commit, working tree clean');
});
