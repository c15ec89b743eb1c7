import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { addRemote, withSession } from '../cleanup/support';
import { commitFiles, git, onCleanUp } from '../support/scratch';
import { bash, submit, write } from '../support/script';
import { makeWorld } from '../support/world';
import { fakeGh, fakeProgram } from './support';

const hook = (repo, name, script) =>
  fs.writeFileSync(path.join(repo, 'hooks', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });

/** Somebody else's commit on the remote's copy of the branch. */
function addTheirs(world, bare, message = 'Theirs', parent = world.branch()) {
  const identity = ['-c', 'user.name=Other', '-c', 'user.email=other@example.com'];
  const commit = git(
    bare,
    ...identity,
    'commit-tree',
    '-m',
    message,
    '-p',
    parent,
    `${world.branch()}^{tree}`,
  );
  git(bare, 'update-ref', `refs/heads/${world.branch()}`, commit);
  return commit;
}

test("pushes with the user's hooks and environment, and with no service", async () => {
  const config = { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'core.editor', GIT_CONFIG_VALUE_0: 'ed' };
  const world = await withSession({ env: { ...config, GIT_MINE: 'yes', EDITOR: 'vi', PAGER: 'less' } });
  const bare = addRemote(world, 'fork');
  hook(path.join(world.repo, '.git'), 'pre-push', 'echo "$GIT_MINE $(git config core.editor)" > .git/seen');
  expect(await world.json('push')).toMatchObject({ code: 2, hint: expect.stringContaining('fork') });
  expect(await world.json('push', '--remote', 'fork')).toMatchObject({
    code: 0,
    outcome: 'created',
    stderr: expect.not.stringContaining('simple-git'),
  });
  expect(git(bare, 'rev-parse', world.branch())).toBe(world.tip);
  expect(fs.readFileSync(path.join(world.repo, '.git/seen'), 'utf8')).toBe('yes ed\n');
  expect(await world.json('push', '--remote', 'fork')).toMatchObject({ code: 0, outcome: 'unchanged' });
  expect(world.service()).toBeNull();
});

test('what was pushed from a single-branch clone can be cleansed, and not pushed again', async () => {
  const world = await withSession();
  addRemote(world);
  world.git('remote', 'set-branches', 'origin', 'main');
  await world.json('push');
  expect(await world.json('cleanse', '-y')).toMatchObject({ code: 0 });
  expect(world.git('config', '--local', '--list')).not.toContain(world.id);
  expect(await world.json('push')).toMatchObject({ code: 2, error: expect.stringContaining('archived') });
});

test('a hook that says no, and a remote that is gone, exit 3', async () => {
  const world = await withSession();
  const bare = addRemote(world);
  hook(bare, 'pre-receive', 'echo Closed today; exit 1');
  expect(await world.json('push')).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('Closed today'),
  });
  fs.rmSync(bare, { recursive: true });
  expect(await world.json('pr')).toMatchObject({ code: 3 });
});

test('a credential in the URL is never printed', async () => {
  const server = http.createServer((_, response) =>
    response.writeHead(401, { 'www-authenticate': 'Basic' }).end(),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onCleanUp(() => server.close());
  const site = `127.0.0.1:${server.address().port}/acme/widgets.git`;
  const world = await withSession({ env: { GIT_TERMINAL_PROMPT: '0', no_proxy: '127.0.0.1' } });
  const bare = addRemote(world);
  const pushed = async (...flags) => {
    const { code, stdout, stderr } = await world.tilth('push', '--json', ...flags);
    expect(stdout + stderr).not.toContain('s3cret');
    expect(stderr).toContain(site);
    return code;
  };
  for (const url of [`http://me:s3cret@${site}`, `http://s3cret@${site}`, `http://${site}?token=s3cret`]) {
    world.git('remote', 'set-url', 'origin', url);
    expect([await pushed(), await pushed('--remote', url)]).toEqual([3, 2]);
  }
  world.git('remote', 'set-url', 'origin', `http://me:s3cret@${site}`);
  world.git('config', `url.${bare}.insteadOf`, `http://me:s3cret@${site}`);
  hook(path.join(world.repo, '.git'), 'pre-push', 'git config remote.origin.url; echo with s3cret; exit 1');
  expect(await pushed()).toBe(3);
});

test("an SSH remote goes through the user's SSH command, and its alias is resolved for the web", async () => {
  const world = await withSession();
  const bare = addRemote(world);
  fakeGh(world, { loggedIn: false });
  fakeProgram(world, 'ssh', 'test "$1" = -G && echo hostname git.example');
  const tunnel = fakeProgram(world, 'tunnel', `exec "\${2%% *}" '${bare}'`);
  Object.assign(world.env, { GIT_SSH_COMMAND: tunnel, GIT_SSH_VARIANT: 'simple' });
  world.git('remote', 'set-url', 'origin', 'git@work.invalid:acme/widgets.git');
  expect(await world.json('pr')).toMatchObject({
    code: 0,
    pr: 'none',
    url: `https://git.example/acme/widgets/compare/main...${world.branch()}?expand=1`,
  });
  expect(git(bare, 'rev-parse', world.branch())).toBe(world.tip);
});

test("a remote that is ahead with somebody else's commit is left alone", async () => {
  const world = await withSession();
  const bare = addRemote(world);
  await world.json('push');
  const theirs = addTheirs(world, bare);
  commitFiles(world.workspace, { 'two.txt': 'two\n' });
  expect(await world.json('push')).toMatchObject({ code: 3, hint: expect.stringContaining('git pull') });
  expect(git(bare, 'rev-parse', world.branch())).toBe(theirs);
  git(world.workspace, 'pull', '--no-rebase', 'origin', world.branch());
  expect(await world.json('push')).toMatchObject({ code: 0, outcome: 'updated' });
});

describe('a FAILED commit that was pushed, and then unwound by a resume', () => {
  let world, bare, failed;
  const remoteTip = () => git(bare, 'rev-parse', world.branch());
  beforeAll(async () => {
    world = await makeWorld({ worker: [write('a.txt', 'a\n'), bash('true'), submit()] });
    bare = addRemote(world);
    await world.run('--iterations', '1');
    expect((await world.json('push')).stderr).toContain('not reviewed');
    failed = remoteTip();
    expect(await world.json('resume', '--iterations', '5')).toMatchObject({ code: 0 });
  });
  beforeEach(() => git(bare, 'update-ref', `refs/heads/${world.branch()}`, failed));

  test.each([
    ['built on', () => addTheirs(world, bare)],
    ['amended', () => addTheirs(world, bare, 'T-001: FAILED (iter_cap): Task 1', 'main')],
  ])('stays if somebody has %s it, fetched or not', async (_, change) => {
    const theirs = change();
    expect(await world.json('push')).toMatchObject({ code: 3 });
    world.git('fetch', '--quiet', 'origin');
    expect(await world.json('push')).toMatchObject({ code: 3 });
    expect(remoteTip()).toBe(theirs);
  });

  test('stays if somebody pushes between our look and our push', async () => {
    const theirs = addTheirs(world, bare, 'Just now');
    const move = (commit) => `git -C '${bare}' update-ref refs/heads/${world.branch()} ${commit}`;
    git(bare, 'update-ref', `refs/heads/${world.branch()}`, failed);
    world.git('config', 'remote.origin.receivepack', `${move(theirs)}; git receive-pack`);
    const result = await world.json('push');
    world.git('config', '--unset', 'remote.origin.receivepack');
    expect(result).toMatchObject({ code: 3, stderr: expect.stringContaining('stale info') });
    expect(remoteTip()).toBe(theirs);
  });

  test('is otherwise replaced', async () => {
    expect(await world.json('push')).toMatchObject({ code: 0, outcome: 'replaced' });
    expect(remoteTip()).toBe(world.git('rev-parse', world.branch()));
  });
});
