import fs from 'node:fs';
import path from 'node:path';
import { commitFiles, git, scratchDir, writeFiles } from '../support/scratch';
import { spawnCli } from '../support/world';
import { addRemote, checkouts, refs, withSession } from './support';

const merged = async (options) => {
  const world = await withSession(options);
  world.git('merge', '--quiet', '--ff-only', world.branch());
  return world;
};

test('names the uncommitted files, saves them, and archives the record, all with no service', async () => {
  const world = await merged({ files: { '.gitignore': 'built/\n' } });
  writeFiles(world.workspace, { 'notes.txt': 'mine\n', 'one.txt': 'edited\n', 'built/out': 'x' });
  writeFiles(world.file('tmp'), { 'T-001/scratch': 'x' });
  const { code, stdout } = await world.tilth('cleanse', '-y');
  const ref = `refs/tilth/recovery/${world.id}`;
  expect(code).toBe(0);
  expect(stdout).toContain('2 uncommitted files (notes.txt, one.txt)');
  expect(stdout).toContain(`Saved the work as ${ref}`);
  expect(world.git('diff', '--name-only', `${ref}^`, ref)).toBe('notes.txt\none.txt');
  expect(world.git('show', `${ref}:notes.txt`)).toBe('mine');
  expect(world.git('rev-parse', `${ref}^`)).toBe(world.tip);
  expect(refs(world, 'refs/heads')).toEqual(['refs/heads/main']);
  expect(checkouts(world)).toBe(1);
  expect([world.workspace, world.file('tmp')].filter(fs.existsSync)).toEqual([]);
  expect(await world.json('status')).toMatchObject({ archived: true, worktree: 'archived' });
  expect(await world.json('resume')).toMatchObject({ code: 2, error: expect.stringContaining('archived') });
  expect(world.service()).toBeNull();

  const saved = world.git('rev-parse', ref);
  expect(await world.json('cleanse')).toMatchObject({
    code: 0,
    recovery: ref,
    removed: [],
    skipped: { length: 2 },
  });
  expect(world.events('archived')).toHaveLength(1);
  expect(await world.json('reset', '-y')).toMatchObject({ code: 0, recovery: ref });
  expect(world.git('rev-parse', ref)).toBe(saved);
});

test('refuses without a terminal or --yes, and changes nothing', async () => {
  const world = await merged();
  const before = world.events();
  for (const command of ['cleanse', 'reset'])
    expect(await world.json(command)).toMatchObject({ code: 2, hint: expect.stringContaining('--yes') });
  expect(world.events()).toEqual(before);
  expect([checkouts(world), refs(world)]).toEqual([2, []]);
});

describe('whether the work is kept elsewhere', () => {
  const squash = (world) => {
    world.git('merge', '--squash', world.branch());
    world.git('commit', '-m', 'Squashed');
  };
  const commitOnMain = (world, name) => {
    writeFiles(world.repo, { [name]: 'later\n' });
    world.git('add', name);
    world.git('commit', '-m', 'Later');
  };
  const push = (world, commit) => {
    addRemote(world);
    world.git('push', 'origin', `${commit}:refs/heads/${world.branch()}`);
  };
  test.each([
    ['nowhere', 2, () => {}],
    ['only its first commit merged', 2, (world) => world.git('merge', world.tip)],
    ['an older copy on a remote', 2, (world) => push(world, world.tip)],
    ['the same file, written otherwise', 2, (world) => commitOnMain(world, 'one.txt')],
    ['on a remote', 0, (world) => push(world, world.branch())],
    ['rebased', 0, (world) => world.git('cherry-pick', `main..${world.branch()}`)],
    ['squashed, and edited since', 0, (world) => [squash(world), commitOnMain(world, 'one.txt')]],
  ])('%s: exit %i', async (_, code, arrange) => {
    const world = await withSession();
    commitFiles(world.workspace, { 'two.txt': 'two\n' }, 'T-002: Two');
    commitOnMain(world, 'other.txt');
    arrange(world);
    expect(await world.json('cleanse', '-y')).toMatchObject({ code });
    expect(fs.existsSync(world.workspace)).toBe(code !== 0);
  });
});

test("a branch that the user has checked out stays, and goes once they've left it", async () => {
  const world = await merged();
  world.git('checkout', '--quiet', '--ignore-other-worktrees', world.branch());
  const { code, remaining } = await world.json('cleanse', '-y');
  expect([code, remaining]).toEqual([0, [expect.stringContaining(`checked out at ${world.repo}`)]]);
  expect(world.git('rev-parse', 'HEAD')).toBe(world.tip);
  world.git('checkout', '--quiet', 'main');
  expect(await world.json('cleanse', '-y')).toMatchObject({ removed: [`the branch ${world.branch()}`] });
});

test('works from inside the worktree that it removes', async () => {
  const world = await merged();
  expect(await spawnCli(['cleanse', '-y'], { cwd: world.workspace, env: world.env }).ended).toMatchObject({
    code: 0,
  });
  expect(refs(world, 'refs/heads')).toEqual(['refs/heads/main']);
});

test('a nested repo and an edited submodule, which no commit can hold, are moved aside', async () => {
  const world = await withSession();
  const library = scratchDir();
  git(library, 'init', '--quiet');
  git(
    library,
    '-c',
    'user.name=T',
    '-c',
    'user.email=t@example.com',
    'commit',
    '--allow-empty',
    '-m',
    'Start',
  );
  git(world.workspace, '-c', 'protocol.file.allow=always', 'submodule', 'add', library, 'lib');
  commitFiles(world.workspace, {});
  writeFiles(world.workspace, { 'lib/patch.txt': 'patch\n', 'inner/idea.txt': 'idea\n' });
  git(path.join(world.workspace, 'inner'), 'init', '--quiet');
  const { rescued } = await world.json('reset', '-y');
  expect(rescued.map((dir) => fs.readdirSync(dir).sort())).toEqual([
    ['.git', 'idea.txt'],
    ['.git', 'patch.txt'],
  ]);
  expect((await world.json('recover')).rescued).toContain(path.join(world.home.dir, 'rescued', world.id));
});

test('a worktree that git cannot read is moved aside whole', async () => {
  const world = await merged();
  world.git('config', 'filter.broken.clean', 'false');
  world.git('config', 'filter.broken.required', 'true');
  writeFiles(world.workspace, { '.gitattributes': 'notes.txt filter=broken\n', 'notes.txt': 'mine\n' });
  const { code, rescued } = await world.json('cleanse', '-y');
  expect([code, checkouts(world)]).toEqual([0, 1]);
  expect(fs.readFileSync(path.join(rescued[0], 'notes.txt'), 'utf8')).toBe('mine\n');
});
