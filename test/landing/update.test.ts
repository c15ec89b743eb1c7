import fs from 'node:fs';
import { Worktree } from '../../core/git/worktree';
import { prepareUpdate, tryMerge } from '../../core/session/landing/update';
import { SessionRecord } from '../../core/session/record/session-record';
import { openSource } from '../../core/session/source';
import { readService } from '../../worker/service/control';
import { writeFiles } from '../support/scratch';
import { submit, taskFile, write } from '../support/script';
import { newHome } from '../support/world';
import { finishedWorld, landingWorld } from './support';

const lines = (first, last) => `${first}\n${'middle\n'.repeat(10)}${last}\n`;

describe('a finished session', () => {
  let world;
  beforeAll(async () => {
    world = await finishedWorld({
      files: { 'both.txt': lines('first', 'last'), 'deps.txt': '1' },
      project: { setup: ['cp deps.txt installed.ignored'], checks: ['cmp deps.txt installed.ignored'] },
      worker: { 'T-001': [write('both.txt', lines('ours', 'last')), submit()] },
    });
  });

  test('with nothing new, nothing changes', async () => {
    expect(await world.update()).toMatchObject({ code: 0, merged: 0, proof: 'current' });
  });

  test('merges with no service and no hook, and lists the files that both sides changed', async () => {
    const [ours, theirs] = [
      world.tip(),
      world.commitOnTarget({ 'both.txt': lines('first', 'theirs'), 'deps.txt': '2' }),
    ];
    const hooks = ['pre-merge-commit', 'post-merge', 'post-checkout', 'reference-transaction'];
    const hook = (name) => `${world.repo}/.git/hooks/${name}`;
    for (const name of hooks)
      fs.writeFileSync(hook(name), `#!/bin/sh\ntouch '${world.repo}/hooked'\n`, { mode: 0o755 });
    const [{ env }, idleHome] = [world, newHome()];
    world.env = { ...env, TILTH_HOME: idleHome.dir, TILTH_SESSIONS_DIR: world.home.sessionsDir };
    const result = await world.update();
    world.env = env;
    for (const name of hooks) fs.rmSync(hook(name));

    expect(result).toMatchObject({
      code: 0,
      merged: 1,
      overlap: ['both.txt'],
      proof: 'stale',
      next: `tilth done ${world.id}`,
    });
    expect([readService(idleHome), fs.existsSync(`${world.repo}/hooked`)]).toEqual([null, false]);
    expect(world.git('log', '-1', '--format=%P', world.branch())).toBe(`${ours} ${theirs}`);
    expect(world.read('both.txt', world.file('workspace'))).toBe(lines('ours', 'theirs'));
    expect(world.inWorkspace('status', '--porcelain')).toBe('');
  });

  test("done then sets up again, and lists neither the merge nor the target's commits", async () => {
    expect(await world.done()).toMatchObject({ code: 0, unreviewed: [], checks: [{ reused: false }] });
  });

  test('a lost worktree and branch come back at the merge, and a later task builds on it', async () => {
    world.commitOnTarget({ 'more.txt': 'x' });
    const { commit } = await world.update();
    fs.rmSync(world.file('workspace'), { recursive: true });
    world.git('update-ref', '-d', `refs/heads/${world.branch()}`);
    writeFiles(world.repo, taskFile(2));
    expect(await world.json('resume', world.id)).toMatchObject({ code: 0, proof: 'current' });
    expect(world.tip(`${world.branch()}~`)).toBe(commit);
    expect(world.asked('evaluator', 'T-002')[0].prompt).not.toContain('more.txt');
    expect(world.events('proof').at(-1)).toMatchObject({ unreviewed: [], verdicts: [{}, {}] });
  });

  test('an update that was cut keeps other commands off until it is run again', async () => {
    const [tip, targetTip] = [world.tip(), world.commitOnTarget({ 'cut.txt': 'x' })];
    const record = new SessionRecord(world.file());
    const repo = await openSource(record.state, world.env);
    await prepareUpdate(record, repo, await tryMerge(repo, tip, targetTip), [tip, targetTip]);
    const { to } = record.state.updating;
    await Worktree.open(repo, world.file('workspace')).advance(tip, to);

    expect(await world.status()).toMatchObject({ next: `tilth update ${world.id}` });
    expect(await world.done()).toMatchObject({ code: 2, hint: expect.stringContaining('tilth update') });
    expect(await world.update()).toMatchObject({ code: 0, commit: to });
    expect(world.inWorkspace('status', '--porcelain')).toBe('');
  });

  test('edits in the worktree are refused', async () => {
    world.commitOnTarget({ 'both.txt': lines('conflicting', 'theirs'), 'deps.txt': '3' });
    writeFiles(world.file('workspace'), { 'mine.txt': 'x' });
    expect(await world.update()).toMatchObject({ code: 2, error: expect.stringContaining('mine.txt') });
    fs.rmSync(world.file('workspace', 'mine.txt'));
  });

  test('a conflict changes nothing, and the merge by hand that it describes leads to a landing', async () => {
    const before = [world.tip(), world.events()];
    const { code, details, hint } = await world.update();
    expect([code, details]).toEqual([2, ['both.txt']]);
    expect(hint).toContain(`git -C '${world.file('workspace')}' merge main`);
    expect([world.tip(), world.events()]).toEqual(before);
    expect(world.inWorkspace('status', '--porcelain')).toBe('');

    expect(() => world.inWorkspace('merge', 'main')).toThrow();
    world.commitByHand({ 'both.txt': 'resolved\n' }, 'Resolve');
    expect(await world.done()).toMatchObject({ code: 0, unreviewed: [{ subject: 'Resolve' }] });
    expect(await world.accept()).toMatchObject({ code: 0, landed: true });
    expect(world.read('both.txt')).toBe('resolved\n');
  });
});

test('a session that stopped at its baseline takes in the fix, and goes on', async () => {
  const world = await landingWorld({ project: { checks: ['test -e fix.txt'] } });
  expect(await world.run()).toMatchObject({ stop: 'baseline' });
  const fix = world.commitOnTarget({ 'fix.txt': '' });
  expect(await world.update()).toMatchObject({ code: 0, commit: fix, next: `tilth resume ${world.id}` });
  expect(await world.json('resume', world.id)).toMatchObject({ code: 0, proof: 'current' });
  expect(world.subjects()).toEqual(['T-001: Task 1']);
  expect(world.events('proof')).toMatchObject([{ unreviewed: [] }]);
});
