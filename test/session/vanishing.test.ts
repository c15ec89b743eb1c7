import fs from 'node:fs';
import { commitFiles, writeFiles } from '../support/scratch';
import { bash, call, gate, submit, taskFile, write } from '../support/script';
import { makeWorld } from '../support/world';

const YAML = '.tilth/project.yaml';
const project = { checks: ['true', 'test ! -e bad.txt'], protect: ['README.md'] };

test.each([
  ['takes project.yaml away', {}],
  ['puts an older project.yaml back', { [YAML]: 'checks: ["true"]' }],
])('a stash that %s weakens neither the run nor its Proof', async (_, committed) => {
  const first = gate(submit());
  const careless = [
    write('README.md', 'Gutted.\n'),
    submit(),
    bash('echo "A repo." >README.md; touch bad.txt'),
    submit(),
    bash('mv bad.txt good.txt'),
    submit(),
  ];
  const world = await makeWorld({ worker: { 'T-001': [first], 'T-002': careless } });
  commitFiles(world.repo, committed);
  writeFiles(world.repo, { ...taskFile(2), [YAML]: JSON.stringify(project), 'AGENTS.md': 'Use tabs.\n' });
  await world.start();
  await first.reached;
  world.git('stash', '-u');
  first.open();

  expect(await world.finish()).toMatchObject({ state: 'done', proof: 'current' });
  expect(world.asked('worker', 'T-002')[0].prompt).toContain('Use tabs.');
  expect(world.git('diff', '--name-only', 'main', world.branch())).toBe('good.txt');
  expect(world.events('proof')[0].checks.map(({ run }) => run)).toEqual(project.checks);
  expect(
    world
      .events('notice')
      .map(({ text }) => text)
      .join(),
  ).toMatch(/bad\.txt.*README\.md/);
  expect(await world.json('accept', '--yes')).toMatchObject({
    landed: true,
    stderr: expect.stringContaining('last reading holds'),
  });
});

test('the resume that steer makes drops nothing, and a resume says what it drops', async () => {
  const world = await makeWorld({
    tasks: 2,
    project,
    worker: [call('report_blocked', { reason: 'Which?' })],
  });
  await world.run();
  writeFiles(world.repo, { [YAML]: 'checks: ["true"]' });
  fs.rmSync(`${world.feature}/T-002-task.md`);
  await world.json('steer', '--message', 'That one.');
  expect(await world.finish()).toMatchObject({ stop: 'blocked', tasks: { length: 2 } });
  expect(world.events('plan_read')).toHaveLength(1);

  const dropping = expect.stringMatching(/bad\.txt.*README\.md.*the task T-002, which the session drops/);
  expect(await world.json('resume', '--check-only')).toMatchObject({ stderr: dropping });
  expect(await world.json('resume')).toMatchObject({ stderr: dropping, tasks: { length: 1 } });
  expect(world.events('plan_read').at(-1).project).toMatchObject({ checks: { length: 1 }, protect: [] });
});

test('a failed baseline shows its output, and a cap that was raised is not advised down again', async () => {
  const world = await makeWorld({ project: { checks: ['cat no-such-file'] } });
  const resume = () => `tilth resume ${world.id}`;
  expect(await world.run('--usd', '0')).toMatchObject({
    stop_detail: expect.stringMatching(/No such file[^]*--allow-failing/),
    next: resume(),
  });
  writeFiles(world.repo, { [YAML]: 'checks: ["true"]' });
  expect(await world.json('resume')).toMatchObject({
    stop: 'token_cap',
    next: expect.stringContaining('--usd'),
  });
  expect(await world.json('cap', '--usd', '20')).toMatchObject({ next: resume() });
});

test('validate and start refuse a context file that is not UTF-8', async () => {
  const world = await makeWorld({ env: { TILTH_CONTEXT_FILES: 'docs/rules.md' } });
  writeFiles(world.repo, { 'docs/rules.md': Buffer.from('\ufeffUse tabs.', 'utf16le') });
  for (const command of ['validate', 'start']) {
    expect(await world.json(command, world.feature)).toMatchObject({
      code: 2,
      error: expect.stringContaining('rules.md: is not UTF-8'),
    });
  }
});
