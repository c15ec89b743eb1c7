import fs from 'node:fs';
import path from 'node:path';
import { resolveUrl } from '../../core/git/submodules';
import { Worktree } from '../../core/git/worktree';
import { cleanEnv, commitFiles, git, makeRepo, scratchDir, writeFiles } from '../support/scratch';
import { addSubmodule, BRANCH, exists, read, tripwire, worktreeOf } from './support';

const LIB = 'vendor/my lib';

/** A repo with a submodule that has one of its own. Their upstreams are gone. */
function superproject() {
  const [root, lib, inner] = [makeRepo(), makeRepo({ lib: 'lib' }), makeRepo({ deep: 'deep' })];
  addSubmodule(lib, inner, 'inner');
  addSubmodule(root, lib, LIB);
  for (const upstream of [lib, inner]) fs.rmSync(upstream, { recursive: true });
  git(path.join(root, LIB), 'config', 'user.name', 'Test');
  git(path.join(root, LIB), 'config', 'user.email', 'test@example.com');
  return root;
}

test("nested submodules come from the user's copies, and their config is left alone", async () => {
  const root = superproject();
  const config = read(root, '.git/config');
  const { base, dir, worktree, changed } = await worktreeOf(root);
  expect(read(dir, LIB, 'inner/deep')).toBe('deep');
  expect(git(dir, 'status', '--short')).toBe('');
  expect(git(dir, 'grep', '--recurse-submodules', '-l', 'deep')).toBe(`${LIB}/inner/deep`);
  expect([await changed(), await worktree.editedSubmodules(base)]).toEqual([[], []]);
  const inLib = ['.gitmodules', 'inner/deep', 'lib'].map((name) => `${LIB}/${name}`);
  expect(await worktree.listFiles()).toEqual(['.gitmodules', 'README.md', ...inLib]);
  expect(read(root, '.git/config')).toBe(config);
});

test('an edit inside changes no tree, is named, and is undone by restore', async () => {
  const { base, dir, worktree, changed } = await worktreeOf(superproject());
  const lib = path.join(dir, LIB);
  for (const edit of [
    () => writeFiles(lib, { lib: 'edited' }),
    () => writeFiles(lib, { 'inner/new': 'new' }),
    () => git(lib, 'checkout', 'HEAD~'),
  ]) {
    edit();
    expect([await changed(), await worktree.editedSubmodules(base)]).toEqual([[], [LIB]]);
    expect(await worktree.edits()).toEqual([LIB]);
    await worktree.restore(base, base);
    expect([await worktree.edits(), git(dir, 'status', '--short')]).toEqual([[], '']);
  }
  fs.rmSync(lib, { recursive: true });
  expect([await changed(), await worktree.editedSubmodules(base)]).toEqual([[LIB], []]);
  await worktree.restore(base, base);
  expect(read(lib, 'inner/deep')).toBe('deep');
});

test.each(['.', LIB, `${LIB}/inner`])('takes no setting from a repo planted at %s', async (at) => {
  const { base, dir, worktree } = await worktreeOf(superproject());
  const wire = tripwire();
  const planted = path.join(dir, at);
  fs.rmSync(path.join(planted, '.git'));
  git(planted, 'init');
  git(
    planted,
    'fetch',
    path.join(
      worktree.gitDir,
      ...at.split(/\/(?=inner)/).flatMap((part) => (part === '.' ? [] : ['modules', part])),
    ),
  );
  git(planted, 'reset', 'FETCH_HEAD');
  git(planted, 'config', 'filter.x.clean', wire.program);
  writeFiles(planted, { '.git/info/attributes': '* filter=x' });
  for (const name of ['README.md', `${LIB}/lib`, `${LIB}/inner/deep`])
    fs.utimesSync(path.join(dir, name), 1, 1);

  await worktree.snapshot(base);
  await worktree.edits();
  await worktree.listFiles();
  await worktree.git(['status']);
  await worktree.advance(base, base);
  expect(wire.ran()).toBe(false);
  git(dir, 'add', '-A');
  expect(wire.ran()).toBe(true);
  await worktree.setHead(base, BRANCH);
  expect(read(planted, '.git')).toContain(`gitdir: ${worktree.gitDir}`);
});

test.each(['junk', 'gitdir: /nowhere'])(
  "a submodule's .git file that says %s stops nothing",
  async (text) => {
    const { base, dir, worktree, changed } = await worktreeOf(superproject());
    writeFiles(dir, { [`${LIB}/.git`]: text, [`${LIB}/inner/.git`]: text, a: 'a' });
    expect([await changed(), await worktree.edits()]).toEqual([['a'], ['a']]);
    await worktree.setHead(base, BRANCH);
    expect(git(dir, 'status', '--short')).toBe('?? a');
  },
);

test('advance moves, adds and drops submodules', async () => {
  const { root, base, dir, worktree } = await worktreeOf(superproject());
  commitFiles(path.join(root, LIB), { lib: 'newer' });
  commitFiles(root, {});
  addSubmodule(root, makeRepo({ more: 'more' }), 'added');
  const next = git(root, 'rev-parse', 'HEAD');
  await worktree.advance(base, next);
  await worktree.setHead(next, BRANCH);
  expect([read(dir, LIB, 'lib'), read(dir, 'added/more'), await worktree.edits()]).toEqual([
    'newer',
    'more',
    [],
  ]);
  await worktree.advance(next, base);
  expect([read(dir, LIB, 'lib'), exists(dir, 'added')]).toEqual(['lib', false]);
});

test("without a local copy, the URL is the user's and never the session's", async () => {
  const [upstream, root] = [makeRepo(), scratchDir()];
  addSubmodule(upstream, makeRepo({ lib: 'lib' }), 'lib');
  git(root, 'clone', upstream, '.');
  await expect(worktreeOf(root)).rejects.toThrow(/submodule .*lib has no commit/);

  const allow = {
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: 'protocol.file.allow',
    GIT_CONFIG_VALUE_0: 'always',
  };
  const { repo, base, dir, worktree } = await worktreeOf(root, cleanEnv(allow));
  git(dir, 'config', '--file=.gitmodules', 'submodule.named-lib.url', '/nowhere');
  const commit = await repo.commitTree({
    ...(await worktree.snapshot(base)),
    parents: [base],
    message: 'Work',
  });
  await Worktree.create(repo, dir, commit);
  expect(read(dir, 'lib/lib')).toBe('lib');

  git(root, 'config', 'submodule.named-lib.update', 'none');
  const without = await Worktree.create(repo, dir, commit);
  expect(await without.editedSubmodules(commit)).toEqual([]);
  writeFiles(dir, { 'lib/new': 'new' });
  expect(await without.editedSubmodules(commit)).toEqual(['lib']);
});

test.each([
  ['../lib.git', 'https://example.com/org/app.git', 'https://example.com/org/lib.git'],
  ['../../other/lib', 'git@example.com:org/app', 'git@example.com:other/lib'],
  ['./lib', '/srv/app', '/srv/app/lib'],
  ['https://example.com/lib', '/srv/app', 'https://example.com/lib'],
])('%s under %s', (url, above, expected) => expect(resolveUrl(url, above)).toBe(expected));
