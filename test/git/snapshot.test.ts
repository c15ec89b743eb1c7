import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { cleanEnv, commitFiles, git, makeRepo, writeFiles } from '../support/scratch';
import { exists, script, tripwire, watchedGit, worktreeOf } from './support';

test('keeps a tracked file that is ignored, and drops one ignored since the last snapshot', async () => {
  const root = makeRepo({ 'kept.log': 'a' });
  commitFiles(root, { '.gitignore': '*.log\n' });
  const { dir, changed } = await worktreeOf(root);
  writeFiles(dir, { 'new.log': 'x', 'out/a': 'a' });
  fs.rmSync(path.join(dir, 'kept.log'));
  expect(await changed()).toEqual(['kept.log', 'out/a']);
  writeFiles(dir, { 'kept.log': 'a', '.gitignore': '*.log\nout\n' });
  expect(await changed()).toEqual(['.gitignore']);
});

test('sees the work whatever was done to HEAD, the index and the .git file', async () => {
  const { dir, worktree, changed } = await worktreeOf(makeRepo({ a: 'a', b: 'b' }));
  git(dir, 'checkout', '-b', 'elsewhere');
  commitFiles(dir, { a: 'committed' });
  git(dir, 'update-index', '--assume-unchanged', 'b');
  writeFiles(dir, { b: 'hidden' });
  expect(await changed()).toEqual(['a', 'b']);
  writeFiles(worktree.gitDir, { HEAD: 'junk', index: 'junk', 'index.lock': '' });
  fs.rmSync(path.join(dir, '.git'));
  git(dir, 'init');
  expect(await changed()).toEqual(['a', 'b']);
});

test('leaves out and names nested repos, with or without a commit, also in place of a file', async () => {
  const { base, dir, worktree, changed } = await worktreeOf(makeRepo({ file: 'a', file2: 'a' }));
  for (const name of ['file', 'file2']) fs.rmSync(path.join(dir, name));
  for (const name of ['deep/fresh', 'file']) git(dir, 'init', name);
  for (const name of ['cloned', 'file2']) git(dir, 'clone', makeRepo(), name);
  writeFiles(dir, { 'deep/fresh/a': 'a', 'deep/b': 'b', 'file/a': 'a' });
  expect((await worktree.snapshot(base)).nestedRepos).toEqual(['cloned', 'deep/fresh', 'file', 'file2']);
  expect(await changed()).toEqual(['deep/b', 'file', 'file2']);
});

test('agrees with `git add -A` as files, folders and links replace each other', async () => {
  const name = fc.constantFrom('a', 'd', 'd/x', 'd/x/y', '-n', '*', ':(x) y', 'caf\xe9', 'new\nline');
  const step = fc.tuple(name, fc.constantFrom('one', 'two', 'run', 'link', 'remove'));
  const { base, dir, worktree } = await worktreeOf(
    makeRepo({ a: 'one', 'd/x': 'one', 'e/x': 'one', '*': 'one' }),
  );
  const at = (name) => Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(name, 'latin1')]);
  const property = fc.asyncProperty(fc.array(step, { maxLength: 4 }), async (steps) => {
    for (const [name, action] of steps) {
      for (const above of ['d', 'd/x'].filter((above) => name.startsWith(`${above}/`))) {
        if (fs.lstatSync(at(above), { throwIfNoEntry: false })?.isDirectory()) continue;
        fs.rmSync(at(above), { force: true });
        fs.mkdirSync(at(above));
      }
      fs.rmSync(at(name), { recursive: true, force: true });
      if (action === 'link') fs.symlinkSync('e', at(name));
      else if (action !== 'remove')
        fs.writeFileSync(at(name), action, { mode: action === 'run' ? 0o755 : 0o644 });
    }
    const { tree } = await worktree.snapshot(base);
    git(dir, 'read-tree', '--empty');
    git(dir, 'add', '-A');
    expect(tree).toBe(git(dir, 'write-tree'));
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test('sees every edit of the same size, however soon it follows', async () => {
  const root = makeRepo({ a: '0' });
  git(root, 'config', 'core.ignoreStat', 'true');
  const { base, dir, worktree } = await worktreeOf(root);
  for (const text of '102030') {
    writeFiles(dir, { a: text });
    expect(git(root, 'show', `${(await worktree.snapshot(base)).tree}:a`)).toBe(text);
  }
});

test('does not read a file again that has not changed, even for a new base', async () => {
  const root = makeRepo({ a: 'a', '.gitattributes': 'a filter=watch' });
  git(root, 'config', 'filter.watch.clean', 'touch .git/read; cat');
  const { base, dir, worktree } = await worktreeOf(root);
  const next = commitFiles(root, { b: 'b' });
  fs.utimesSync(path.join(dir, 'a'), 1000, 1000);
  await worktree.snapshot(base);
  fs.rmSync(path.join(root, '.git/read'));
  await worktree.snapshot(base);
  await worktree.snapshot(next);
  expect(exists(root, '.git/read')).toBe(false);
});

test('takes three git calls, one while nothing changes, and looking for edited submodules takes none', async () => {
  const watched = watchedGit();
  const { base, dir, worktree } = await worktreeOf(makeRepo(), watched.env);
  writeFiles(dir, { a: 'a' });
  watched.reset();
  await worktree.snapshot(base);
  expect(await worktree.editedSubmodules(base)).toEqual([]);
  expect(watched.calls()).toBe(3);
  await worktree.snapshot(base);
  expect(watched.calls()).toBe(4);
});

test('writes a tree again that gc has pruned since the last snapshot', async () => {
  const { root, base, dir, worktree } = await worktreeOf();
  writeFiles(dir, { a: 'work' });
  const { tree } = await worktree.snapshot(base);
  git(root, 'gc', '--prune=now');
  expect(() => git(root, 'cat-file', '-e', tree)).toThrow();
  expect(git(root, 'show', `${(await worktree.snapshot(base)).tree}:a`)).toBe('work');
});

test('snapshots at once, on different bases, agree', async () => {
  const { root, base, dir, worktree } = await worktreeOf();
  const other = commitFiles(root, { b: 'b' });
  writeFiles(dir, { a: 'a' });
  const all = await Promise.all([base, other, base, other, base].map((commit) => worktree.snapshot(commit)));
  expect(new Set(all.map(({ tree }) => git(root, 'ls-tree', '--name-only', tree)))).toEqual(
    new Set(['README.md\na']),
  );
});

test("runs the user's filter and the real git, not the worktree's copies", async () => {
  const root = makeRepo();
  script('tr a-z A-Z', path.join(root, 'clean.sh'));
  git(root, 'config', 'filter.shout.clean', './clean.sh');
  const { base, dir, worktree } = await worktreeOf(root, cleanEnv({ PATH: `.:${process.env.PATH}` }));
  const wire = tripwire();
  for (const name of ['clean.sh', 'git']) fs.copyFileSync(wire.program, path.join(dir, name));
  writeFiles(dir, { '.gitattributes': 'a filter=shout', a: 'quiet' });
  expect(git(root, 'show', `${(await worktree.snapshot(base)).tree}:a`)).toBe('QUIET');
  expect(wire.ran()).toBe(false);
});
