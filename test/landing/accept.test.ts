import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { machineName } from '../../core/system/home';
import { packageFile } from '../../core/system/package';
import { git, onCleanUp, scratchDir, until, writeFiles } from '../support/scratch';
import { submit, write } from '../support/script';
import { finishedWorld, landingWorld } from './support';

/** Runs `accept` on a terminal up to its question. The function that it gives answers that. */
async function askedToAccept(world) {
  const command = `'${process.execPath}' '${packageFile('dist/client/main.js')}' accept ${world.id}`;
  const child = spawn('script', ['-qec', command, '/dev/null'], { cwd: world.repo, env: world.env });
  onCleanUp(() => child.kill('SIGKILL'));
  let output = '';
  child.stdout.on('data', (text) => (output += text));
  const closed = new Promise((resolve) => child.on('close', resolve));
  await until(() => output.includes('[y/N]'));
  return async (answer) => {
    child.stdin.write(`${answer}\n`);
    return { code: await closed, output };
  };
}

describe('one session', () => {
  let world;
  let start;
  const expectUntouched = () => {
    expect([world.tip('main'), world.moves()]).toEqual([start, 0]);
    expect(fs.existsSync(world.file('workspace'))).toBe(true);
  };
  beforeAll(async () => {
    world = await finishedWorld({
      files: { 'other.txt': 'old\n', 'staged.txt': 'old\n' },
      project: { checks: ['true'] },
      worker: [[write('README.md', 'New.\n'), write('src/new.txt', 'new\n'), submit()]],
    });
    start = world.tip('main');
  });

  test('a dry run, and a run with no terminal and no --yes, change nothing', async () => {
    const before = world.events();
    const { stderr, ...result } = await world.accept('--dry-run');
    expect(result).toMatchObject({
      code: 0,
      landed: false,
      commit: world.tip(),
      root: world.repo,
      remaining: [],
    });
    expect(stderr).toContain('T-001: Task 1');
    expect(await world.json('accept')).toMatchObject({ code: 2, hint: expect.stringContaining('--yes') });
    expect(world.events()).toEqual(before);
    expectUntouched();
  });

  test('a workflow that is started with no approval lands nothing', async () => {
    const { workflow } = await world.temporal();
    const workflowId = `accept-1-${world.id}`;
    await workflow.execute('accept', { workflowId, args: [workflowId], taskQueue: machineName(world.home) });
    expectUntouched();
  });

  test.each([
    ['an untracked file', 'src/new.txt', ''],
    ['an ignored file', 'src/new.txt', 'src/\n'],
    ['an edit', 'README.md', ''],
  ])('%s in the way is refused', async (_, file, ignored) => {
    writeFiles(world.repo, { [file]: 'mine\n', '.git/info/exclude': `.tilth/\n${ignored}` });
    expect(await world.accept()).toMatchObject({ code: 2, details: [file] });
    expect(world.read(file)).toBe('mine\n');
    expectUntouched();
    fs.rmSync(path.join(world.repo, file));
    world.git('checkout', '--', '.');
  });

  test('a file that gets in the way after the preview rolls the approval back', async () => {
    const answer = await askedToAccept(world);
    writeFiles(world.repo, { 'src/new.txt': 'mine\n' });
    expect(await answer('y')).toMatchObject({
      code: 2,
      output: expect.stringMatching(/did not land[^]*src\/new.txt/),
    });
    expectUntouched();
    fs.rmSync(path.join(world.repo, 'src'), { recursive: true });
    expect(await world.json('accept')).toMatchObject({ code: 2, hint: expect.stringContaining('--yes') });
  });

  test('so does a target that moves after the preview', async () => {
    const answer = await askedToAccept(world);
    start = world.commitOnTarget({ 'later.txt': 'x' });
    expect(await answer('y')).toMatchObject({ code: 2, output: expect.stringContaining('main has moved') });
    expectUntouched();
    await world.update();
    await world.done();
  });

  test('two accepts at once land it once, and unrelated edits stay', async () => {
    const commit = world.tip();
    writeFiles(world.repo, { 'other.txt': 'mine\n', 'staged.txt': 'staged\n', 'notes.txt': 'mine\n' });
    world.git('add', 'staged.txt');
    const edits = world.git('status', '--porcelain');

    const results = await Promise.all([world.accept(), world.accept()]);
    for (const result of results)
      expect(result).toMatchObject({ code: 0, landed: true, commit, root: world.repo, remaining: [] });
    expect([world.tip('main'), world.moves()]).toEqual([commit, 1]);
    expect(world.git('status', '--porcelain')).toBe(edits);
    expect(['README.md', 'src/new.txt', 'other.txt'].map((file) => world.read(file))).toEqual([
      'New.\n',
      'new\n',
      'mine\n',
    ]);
    expect(world.note()).toMatchObject({
      session: world.id,
      commit,
      checks: [{ passed: true }],
      verdicts: [{ task_id: 'T-001' }],
    });
    expect(await world.status()).toMatchObject({ archived: true, worktree: 'archived', next: null });
    expect(world.git('branch', '--list', 'session/*')).toBe('');
  });

  test('another accept gives the same result, and Temporal has seen no path or text', async () => {
    const { handle, ...result } = await world.json('accept', world.id);
    expect(result).toMatchObject({ code: 0, landed: true });
    // The slower of the two accepts above may have started one more run, which found nothing to do.
    const { workflow } = await world.temporal();
    const firstRun = await until(async () => {
      for await (const run of workflow.list({ query: `WorkflowId = '${handle}'` }))
        if (run.status.name === 'COMPLETED' && run.historyLength > 20) return run.runId;
    });
    const payloads = (await workflow.getHandle(handle, firstRun).fetchHistory()).events.flatMap((event) => [
      ...(event.activityTaskScheduledEventAttributes?.input.payloads ?? []),
      ...(event.activityTaskCompletedEventAttributes?.result.payloads ?? []),
    ]);
    expect(new Set(payloads.map(({ data }) => JSON.parse(`${data}`)))).toEqual(
      new Set([handle, true, false]),
    );
  });
});

describe('a session that lands twice', () => {
  let world;
  let other;
  let later;
  beforeAll(async () => {
    world = await finishedWorld();
    other = path.join(scratchDir(), 'other checkout');
    world.git('switch', '-q', '-c', 'side');
    world.git('worktree', 'add', '-q', other, 'main');
  });

  test('commits that come after the approval do not land, and the worktree stays for them', async () => {
    const approved = world.tip();
    const answer = await askedToAccept(world);
    later = world.commitByHand({ 'later.txt': 'x' });
    expect(await answer('y')).toMatchObject({
      code: 0,
      output: expect.stringContaining('came after the approval'),
    });
    expect([world.tip('main'), world.tip()]).toEqual([approved, later]);
    expect(await world.status()).toMatchObject({
      archived: false,
      worktree: 'ok',
      next: `tilth done ${world.id}`,
    });

    await world.done();
    expect(await world.json('accept', world.id)).toMatchObject({
      code: 2,
      hint: expect.stringContaining('--yes'),
    });
  });

  test('a target that is checked out in another worktree is updated there', async () => {
    expect(await world.accept()).toMatchObject({ code: 0, landed: true, commit: later, remaining: [] });
    expect(['T-001.txt', 'later.txt'].map((file) => world.read(file, other))).toEqual(['T-001\n', 'x']);
    expect(git(other, 'status', '--porcelain')).toBe('');
    expect([world.git('ls-files'), world.git('status', '--porcelain')]).toEqual(['README.md', '']);
  });
});

describe('a target that is checked out nowhere, with no identity in git', () => {
  let world;
  let commit;
  let lock;
  beforeAll(async () => {
    world = await finishedWorld();
    commit = world.tip();
    world.git('switch', '-q', '--detach');
    world.git('config', '--remove-section', 'user');
    world.git('config', 'user.useConfigOnly', 'true');
    lock = path.join(world.repo, '.git/refs/notes/tilth.lock');
    writeFiles(path.dirname(lock), { 'tilth.lock': '' });
  });

  test('just moves, and a step that fails after the move is named', async () => {
    expect(await world.accept()).toMatchObject({
      code: 4,
      landed: true,
      remaining: [expect.stringContaining('tilth.lock')],
    });
    expect([world.tip('main'), world.git('ls-files')]).toEqual([commit, 'README.md']);
  });

  test('a retry finishes that step, and does not ask', async () => {
    await world.done();
    expect(await world.status()).toMatchObject({ archived: false, next: `tilth accept ${world.id}` });
    fs.rmSync(lock);
    expect(await world.json('accept', world.id)).toMatchObject({ code: 0, landed: true, remaining: [] });
    expect(world.moves()).toBe(1);
    expect(world.note()).toMatchObject({ session: world.id, commit });
  });
});

test('a session from a detached HEAD has Proof, and is told how to land by hand', async () => {
  const world = await landingWorld();
  world.git('switch', '-q', '--detach');
  expect(await world.run()).toMatchObject({ proof: 'current', next: `tilth pr ${world.id}` });
  expect(await world.accept()).toMatchObject({
    code: 2,
    error: expect.stringContaining('detached HEAD'),
    hint: expect.stringContaining(`git merge ${world.branch()}`),
  });
  expect(await world.update()).toMatchObject({ code: 2, error: expect.stringContaining('detached HEAD') });
});

test('a session of Tilth 0.2 is updated, proven and landed', async () => {
  const world = await landingWorld({
    project: { checks: ['test -e old.txt'] },
    env: { TILTH_SANDBOX: 'off' },
  });
  world.id = '20260101-120000-0a0b0c';
  world.git('worktree', 'add', '-q', '-b', world.branch(), world.file('workspace'));
  const sha = world.commitByHand({ 'old.txt': 'x' }, 'T-001: Task 1').slice(0, 7);
  const events = [
    { type: 'session_start', payload: {} },
    { type: 'commit', payload: { task_id: 'T-001', sha } },
    { type: 'stop', payload: { reason: 'all_done' } },
  ];
  const where = { source: world.repo, feature_dir: world.feature, branch: world.branch() };
  writeFiles(world.file(), {
    'events.jsonl': events
      .map((event) => `${JSON.stringify({ ts: '2026-01-01T12:00:00Z', ...event })}\n`)
      .join(''),
    'checkpoint.json': JSON.stringify({ ...where, started_at: 1767268800, status: 'all_done' }),
    'task-status.json': JSON.stringify({ 'T-001': 'done' }),
  });
  world.commitOnTarget({ 'later.txt': 'x' });

  expect(await world.accept()).toMatchObject({ code: 2, hint: expect.stringContaining('tilth done') });
  expect(await world.update()).toMatchObject({ code: 0, merged: 1, target: 'main' });
  expect(await world.done()).toMatchObject({ code: 0, unreviewed: [], checks: [{ passed: true }] });
  expect(world.events('done_requested')[0].terms.limits.sandbox).toBe(false);
  expect(await world.accept()).toMatchObject({ code: 0, landed: true, remaining: [] });
  expect(world.read('old.txt')).toBe('x');
});
