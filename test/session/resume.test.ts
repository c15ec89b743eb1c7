import fs from 'node:fs';
import { commitFiles, writeFiles } from '../support/scratch';
import { accept, call, gate, reject, submit, taskFile, write } from '../support/script';
import { makeWorld } from '../support/in-process';

test('a failed task gets its placeholder unwound, fresh budgets and its ledger, and one cumulative diff is reviewed', async () => {
  const first = ({ prompt }) =>
    write(prompt.includes('earlier attempt') ? 'second.txt' : 'first.txt', 'text\n');
  const world = await makeWorld({
    tasks: 2,
    worker: { 'T-001': [first, submit()] },
    evaluator: { 'T-001': [reject('Half of it.'), accept()] },
  });
  expect((await world.run('--iterations', '2', '--evaluations', '1')).stop).toBe('evaluator_cap');
  const status = await world.json('resume');
  expect(status).toMatchObject({
    code: 0,
    proof: 'current',
    spend_usd: 0.009,
    stderr: expect.stringContaining('FAILED commit unwound'),
  });
  expect(world.subjects()).toEqual(['T-001: Task 1', 'T-002: Task 2']);
  expect(world.asked('worker', 'T-001')[2]).toMatchObject({
    turn: 0,
    prompt: expect.stringContaining('Half of it.'),
  });
  expect(world.asked('evaluator', 'T-001')[1].prompt).toMatch(
    /\+\+\+ b\/first\.txt[^]*\+\+\+ b\/second\.txt/,
  );
  expect(world.events('session_resume')).toMatchObject([
    { last_stop: 'evaluator_cap', retried: ['T-001'], pending: ['T-002'], unwound_commit: true },
  ]);
});

test('a resume reads the feature again: changed, added and removed tasks', async () => {
  const blocked = ({ prompt }) =>
    prompt.includes('Clearer')
      ? submit()
      : [write('b.txt', 'b'), call('report_blocked', { reason: 'Unclear.' })];
  const world = await makeWorld({ tasks: 3, worker: { 'T-002': [blocked] } });
  await world.run();
  writeFiles(world.repo, {
    ...taskFile(1, { body: 'Other.' }),
    ...taskFile(2, { body: 'Clearer.' }),
    ...taskFile(10),
  });
  fs.rmSync(`${world.feature}/T-003-task.md`);
  const { stderr } = await world.json('resume');
  expect(stderr).toMatch(
    /T-002: the text has changed, so a fresh[^]*T-001: the text has changed since it was done/,
  );
  expect(world.subjects()).toEqual(['T-001: Task 1', 'T-002: Task 2', 'T-010: Task 10']);
  expect(world.tree()).toContain('b.txt');

  writeFiles(world.repo, taskFile(11));
  expect((await world.json('resume')).proof).toBe('current');
  expect(world.subjects()).toHaveLength(4);
});

test('each task starts from the feature as it is then, and a broken edit stops nothing', async () => {
  const [first, second] = [gate(submit()), gate(submit())];
  const world = await makeWorld({ tasks: 3, worker: { 'T-001': [first], 'T-002': [second] } });
  await world.start();
  await first.reached;
  writeFiles(world.repo, taskFile(2, { body: 'Edited meanwhile.' }));
  first.open();
  expect((await second.reached).prompt).toContain('Edited meanwhile.');
  writeFiles(world.repo, { '.tilth/feat/T-003-task.md': '---\nid: T-0' });
  second.open();
  expect(await world.finish()).toMatchObject({
    state: 'done',
    stderr: expect.stringContaining('last reading holds'),
  });
  expect(world.subjects()).toHaveLength(3);
});

test('a cap set by flag holds until its own setting changes', async () => {
  const world = await makeWorld({ worker: [call('report_blocked', { reason: 'Wait.' })] });
  await world.run('--usd', '3');
  world.env.TILTH_MAX_WALL_CLOCK_MINUTES = '9';
  expect((await world.json('resume')).caps).toMatchObject({ usd: 3, minutes: 9 });
  world.env.TILTH_MAX_TOKEN_DOLLAR_SPEND = '20';
  expect((await world.json('resume')).caps).toMatchObject({ usd: 20, minutes: 9 });
});

test('revise adds a task that is built and reviewed like the others, and writes nothing to the checkout', async () => {
  const world = await makeWorld();
  await world.run('--iterations', '1');
  expect((await world.json('revise', '--message', 'Too soon')).code).toBe(2);
  await world.json('resume', '--iterations', '5');
  const status = await world.json('revise', '--message', 'Rename `it`\nand say why.');
  expect(status).toMatchObject({ code: 0, proof: 'current' });
  expect(world.subjects()).toEqual(['T-001: Task 1', 'T-002: Rename `it`']);
  expect(world.asked('evaluator', 'T-002')[0].prompt).toContain('and say why.');
  expect(fs.readdirSync(world.feature)).toEqual(['T-001-task.md', 'overview.md']);
});

test('--from starts at another commit', async () => {
  const world = await makeWorld();
  world.git('tag', 'old');
  commitFiles(world.repo, { 'new.txt': 'new\n' });
  expect(await world.run('--from', 'old')).toMatchObject({
    state: 'done',
    proof: 'stale',
    next: `tilth update ${world.id}`,
  });
  expect(world.tree()).toEqual(['README.md', 'T-001.txt']);
});

test('a repo that has moved is named, and the session goes on once it is back', async () => {
  const world = await makeWorld();
  await world.run('--iterations', '1');
  fs.renameSync(world.repo, `${world.repo} moved`);
  expect(await world.json('resume', world.id)).toMatchObject({
    code: 2,
    error: expect.stringContaining('no longer at'),
  });
  expect(await world.json('info', world.id)).toMatchObject({ code: 0, worktree: 'stale', git_dir: null });
  fs.symlinkSync(`${world.repo} moved`, world.repo);
  expect((await world.json('resume', world.id, '--iterations', '5')).state).toBe('done');
});

test('a key that cannot sign stops the session before any model call, and a resume goes on', async () => {
  const world = await makeWorld();
  world.git('config', 'commit.gpgsign', 'true');
  world.git('config', 'gpg.program', 'false');
  expect(await world.run()).toMatchObject({
    stop: 'error',
    stop_detail: expect.stringContaining('gpg-agent'),
  });
  expect(world.requests).toEqual([]);
  world.git('config', 'commit.gpgsign', 'false');
  expect(await world.json('resume')).toMatchObject({ code: 0, state: 'done' });
});

test('a resume says that the feature is gone, and is not offered once the repo is', async () => {
  const world = await makeWorld({ worker: [call('report_blocked', { reason: 'No.' })] });
  await world.run();
  fs.rmSync(world.feature, { recursive: true });
  expect(await world.json('resume', '--check-only')).toMatchObject({
    resumable: true,
    stderr: expect.stringContaining('is gone, so the feature stays'),
  });
  fs.rmSync(world.repo, { recursive: true });
  expect(await world.json('resume', world.id, '--check-only')).toMatchObject({
    resumable: false,
    stderr: expect.stringContaining('its repo is no longer at'),
  });
});

test("a resume with another provider goes on in the same conversation, without the last one's reasoning", async () => {
  const first = { reasoning: 'Signed by the first.', calls: [write('a.txt', 'a\n')] };
  const world = await makeWorld({ worker: [first, { status: 401, body: 'No.' }] });
  expect((await world.run()).stop).toBe('provider_failure');
  expect(world.asked('worker')[1].messages[2]).toMatchObject({ reasoning: first.reasoning });

  const other = await makeWorld({ repo: world.repo, worker: () => submit() });
  expect(await other.json('resume', world.id)).toMatchObject({ code: 0, proof: 'current' });
  const [call] = world.asked('worker')[1].messages[2].tool_calls;
  expect(other.asked('worker')[0].messages.slice(2)).toEqual([
    { role: 'assistant', content: null, tool_calls: [call] },
    { role: 'tool', tool_call_id: call.id, content: expect.stringContaining('a.txt') },
  ]);
});
