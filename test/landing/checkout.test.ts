import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { Repo } from '../../core/git/repo';
import { assertCanFollow, checkoutsOf, followBranch } from '../../core/session/landing/checkouts';
import { ALL_KILLS } from '../crash/sample';
import { cleanEnv, commitFiles, git, makeRepo, scratchDir, writeFiles } from '../support/scratch';

/** A checkout of `main`, and a commit after its tip, made by `change`. */
async function aboutToMove(files, change) {
  const dir = makeRepo(files);
  const from = git(dir, 'rev-parse', 'HEAD');
  change(dir);
  const to = commitFiles(dir, {});
  git(dir, 'reset', '-q', '--hard', from);
  const repo = await Repo.open(dir, cleanEnv());
  const checkout = async () => (await checkoutsOf(repo, 'main', scratchDir()))[0];
  return {
    dir,
    to,
    check: async () => assertCanFollow(await checkout(), from, to),
    async move() {
      git(dir, 'update-ref', 'refs/heads/main', to);
      return followBranch(await checkout(), from, to);
    },
    status: () => git(dir, 'status', '--porcelain'),
  };
}

/** Writes the files in turn, each in place of any file or folder that stands in its way. */
function force(dir, files) {
  for (const [name, content] of files) {
    const parent = path.dirname(path.join(dir, name));
    if (fs.statSync(parent, { throwIfNoEntry: false })?.isFile()) fs.rmSync(parent);
    fs.rmSync(path.join(dir, name), { recursive: true, force: true });
    if (content !== null) writeFiles(dir, { [name]: content });
  }
}

const filesIn = (dir) =>
  Object.fromEntries(
    fs
      .readdirSync(dir, { recursive: true })
      .filter((name) => !name.startsWith('.git') && fs.statSync(path.join(dir, name)).isFile())
      .map((name) => [name, fs.readFileSync(path.join(dir, name), 'utf8')]),
  );

test("no file of the user's is ever lost, and the index always arrives", async () => {
  const name = fc.constantFrom('a', 'a/x', 'a/y', 'b é', 'b é/x', 'c');
  const edits = (...contents) =>
    fc.array(fc.tuple(name, fc.constantFrom(...contents)), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(
    edits('old'),
    edits('new', null),
    edits('mine').map((all) => all.slice(0, 2)),
    fc.boolean(),
    async (before, after, mine, ignored) => {
      const start = scratchDir();
      force(start, before);
      const { dir, to, check, move } = await aboutToMove(filesIn(start), (at) => force(at, after));
      if (ignored) writeFiles(dir, { '.git/info/exclude': '*\n' });
      force(dir, mine);
      const own = Object.fromEntries(Object.entries(filesIn(dir)).filter(([, text]) => text === 'mine'));

      const isClear = await check().then(
        () => true,
        (error) => expect(error.message).toContain('in the way') ?? false,
      );
      const remaining = await move();
      const arrived = filesIn(dir);
      expect(arrived).toMatchObject(own);
      expect(git(dir, 'write-tree')).toBe(git(dir, 'rev-parse', `${to}^{tree}`));
      if (isClear) expect(remaining).toEqual([]);
      await move();
      expect(filesIn(dir)).toEqual(arrived);
    },
  );
  const folderForDeletedFile = [[['a', 'old']], [['a', null]], [['a/y', 'mine']], false];
  await fc.assert(property, { seed: 7, numRuns: ALL_KILLS ? 20 : 5, examples: [folderForDeletedFile] });
});

test('a checkout that was cut half-way is finished, with modes and links', async () => {
  const { dir, move, status } = await aboutToMove({ a: 'old', b: 'old', c: 'old', run: 'x' }, (at) => {
    force(at, [
      ['a', 'new'],
      ['b', 'new'],
      ['c', null],
      ['d', 'new'],
    ]);
    fs.chmodSync(path.join(at, 'run'), 0o755);
    fs.symlinkSync('a', path.join(at, 'link'));
  });
  force(dir, [
    ['a', 'new'],
    ['b', null],
    ['c', null],
    ['d', 'new'],
  ]);
  expect([await move(), status()]).toEqual([[], '']);
});

test.each([
  ['a staged edit', (dir) => [force(dir, [['a', 'mine']]), git(dir, 'add', 'a'), force(dir, [['a', 'old']])]],
  [
    'an edit that git was told to overlook',
    (dir) => [git(dir, 'update-index', '--skip-worktree', 'a'), force(dir, [['a', 'mine']])],
  ],
  ['a link in place of a folder', (dir) => fs.symlinkSync(scratchDir(), path.join(dir, 'src'))],
])('%s is in the way', async (_, edit) => {
  const { dir, check } = await aboutToMove({ a: 'old' }, (at) =>
    writeFiles(at, { a: 'new', 'src/b': 'new' }),
  );
  edit(dir);
  await expect(check()).rejects.toThrow('in the way');
});

test('a sparse checkout stays sparse, and converted line endings are no edits', async () => {
  const files = (text) => ({ 'in/a': `${text}\n`, 'out/a': `${text}\n` });
  const { dir, check, move, status } = await aboutToMove(files('old'), (at) => writeFiles(at, files('new')));
  git(dir, 'sparse-checkout', 'set', '--sparse-index', 'in');
  git(dir, 'config', 'core.autocrlf', 'true');
  fs.rmSync(path.join(dir, 'in/a'));
  git(dir, 'checkout', '--', 'in/a');
  await check();
  expect([await move(), status(), filesIn(dir)]).toEqual([[], '', { 'in/a': 'new\r\n' }]);
});

test('a moved submodule is left to the user, who is told', async () => {
  const inner = makeRepo();
  const { check, move } = await aboutToMove(undefined, (at) =>
    git(at, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', inner, 'lib'),
  );
  await check();
  expect(await move()).toEqual([expect.stringContaining('git submodule update --init` for lib')]);
});

test('a merge or a rebase in progress is refused', async () => {
  const { dir, to, check } = await aboutToMove({ a: 'old' }, (at) => writeFiles(at, { b: 'new' }));
  git(dir, 'merge', '--no-ff', '--no-commit', to);
  await expect(check()).rejects.toThrow('in the middle of a merge');
  git(dir, 'merge', '--abort');
  expect(() => git(dir, 'rebase', '--root', '--exec', 'false')).toThrow();
  await expect(check()).rejects.toThrow('in the middle of a rebase');
});
