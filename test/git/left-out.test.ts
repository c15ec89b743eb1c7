import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Worktree } from '../../core/git/worktree';
import { cancellable } from '../../core/system/cancellation';
import { git, makeRepo, until, writeFiles } from '../support/scratch';
import { exists, read, worktreeOf } from './support';

const OVER_THE_LIMIT = 100 * 2 ** 20 + 1;

test('a copied path is in no snapshot, whatever the ignore rules say, and outlasts a restore', async () => {
  const { repo, base, dir, worktree, changed } = await worktreeOf(makeRepo({ '.gitignore': '.env\nkeys\n' }));
  await worktree.leaveOutCopied(['./.env', 'keys/', 'clé']);
  const secrets = { '.env': 'secret', 'keys/deep/a': 'secret', clé: 'secret' };
  writeFiles(dir, { ...secrets, '.gitignore': '!*\n', '.env.example': 'plain', 'keys2/a': 'plain' });

  expect(await changed()).toEqual(['.env.example', '.gitignore', 'keys2/a']);
  expect(await Worktree.open(repo, dir).edits()).toEqual(await changed());
  const { tree, copies } = await worktree.snapshot(base);
  expect(copies).toEqual(['.env', 'clé', 'keys']);
  writeFiles(dir, { 'keys2/b': 'stray' });
  await worktree.restore(base, tree);
  expect(Object.keys(secrets).map((file) => read(dir, file))).toEqual(['secret', 'secret', 'secret']);
  expect(exists(dir, 'keys2/b')).toBe(false);
});

test("setup's files are left out until they are written again, even once they are no longer ignored", async () => {
  const { base, dir, worktree, changed } = await worktreeOf(makeRepo({ '.gitignore': 'dist\n' }));
  writeFiles(dir, { 'made.lock': 'a', 'gen/a': 'a', 'dist/a': 'a', 'dist/b': 'b' });
  git(dir, 'init', 'vendor/tool');
  await worktree.leaveOutNew(base);
  expect(await worktree.snapshot(base)).toMatchObject({
    nestedRepos: [],
    leftovers: ['gen/a', 'made.lock', 'vendor/tool'],
  });
  await worktree.restore(base, base);
  expect(['made.lock', 'gen/a', 'vendor/tool/.git'].map((file) => exists(dir, file))).not.toContain(false);

  const listedAt = Date.now();
  await until(() => Date.now() > listedAt + 20);
  writeFiles(dir, { '.gitignore': '', 'made.lock': 'b', 'gen/b': 'b', 'dist/b': 'c' });
  expect(await changed()).toEqual(['.gitignore', 'dist/b', 'gen/b', 'made.lock']);
});

test("setup's files stay its own when their mode changes, and files moved into their place do not", async () => {
  const { base, dir, worktree, changed } = await worktreeOf(
    makeRepo({ '.gitignore': 'lib\n.env\n', 'src/a': 'a', 'old/b': 'b' }),
  );
  const checkedOutAt = Date.now();
  await until(() => Date.now() > checkedOutAt + 20);
  writeFiles(dir, { '.env': 'secret', 'lib/built': 'built' });
  await worktree.leaveOutNew(base);
  execFileSync('sh', ['-c', ': >.gitignore; chmod -R u+w .; mv src/a old lib'], { cwd: dir });
  expect(await changed()).toEqual(['.gitignore', 'lib/a', 'lib/old/b', 'old/b', 'src/a']);
});

test('a copied file is known under another name, unless git has its content anyway', async () => {
  const root = makeRepo({ '.gitignore': '/config\n.env\n', example: 'Fill me in.' });
  const copied = { 'config/keys.yml': 'secret', '.env': 'Fill me in.' };
  writeFiles(root, copied);
  const { base, dir, worktree, changed } = await worktreeOf(root);
  await worktree.leaveOutCopied(['config', '.env']);
  writeFiles(dir, {
    'settings/keys.yml': 'secret',
    example: 'secret',
    sample: 'Fill me in.',
    other: 'public',
  });
  expect((await worktree.snapshot(base)).copies).toEqual(['example', 'settings/keys.yml']);
  expect(await changed()).toEqual(['other', 'sample']);
});

test.each([
  ['a huge .gitignore', ['.gitignore'], 2 ** 31, /allocate/],
  ['over 1 GB in all', [...'abcdefghijk'], 99 * 2 ** 20, /over 1 GB/],
])('a snapshot of %s is refused before it is read', async (_, files, size, why) => {
  const { base, dir, worktree } = await worktreeOf();
  for (const file of files) execFileSync('truncate', ['-s', `${size}`, file], { cwd: dir });
  await expect(worktree.snapshot(base)).rejects.toThrow(why);
});

test('a file over 100 MB is named and not read, whether it is new or has grown', async () => {
  const { base, dir, worktree, changed } = await worktreeOf(makeRepo({ grown: 'a' }));
  writeFiles(dir, { 'new.img': '', small: 'a' });
  for (const file of ['grown', 'new.img']) fs.truncateSync(path.join(dir, file), OVER_THE_LIMIT);
  expect((await worktree.snapshot(base)).oversized).toEqual(['grown', 'new.img']);
  expect(await changed()).toEqual(['small']);
});

test('a pipe that git waits on is removed, and another stays', async () => {
  const { dir, changed } = await worktreeOf(makeRepo({ 'src/a': 'a' }));
  execFileSync('mkfifo', ['src/.gitignore', 'queue'], { cwd: dir });
  writeFiles(dir, { 'src/b': 'b' });
  expect(await changed()).toEqual(['src/b']);
  expect([exists(dir, 'src/.gitignore'), exists(dir, 'queue')]).toEqual([false, true]);
});

test('a git call that hangs ends when its step is cut, and no later one starts', async () => {
  const root = makeRepo({ '.gitattributes': 'a filter=hang' });
  git(root, 'config', 'filter.hang.clean', 'touch .git/began; while kill -0 $PPID; do sleep 0.05; done');
  const { base, dir, worktree, repo } = await worktreeOf(root);
  writeFiles(dir, { a: 'a' });
  const cut = new AbortController();
  const snapshot = cancellable(cut.signal, () => worktree.snapshot(base));
  await until(() => exists(root, '.git/began'));
  cut.abort();
  await expect(snapshot).rejects.toThrow(/update-index/);
  await expect(cancellable(cut.signal, () => repo.git(['version']))).rejects.toThrow(/aborted/);
});
