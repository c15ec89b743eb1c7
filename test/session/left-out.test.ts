// What is in a worktree and is nobody's work reaches no commit.
import fs from 'node:fs';
import { git, writeFiles } from '../support/scratch';
import { bash, call, submit, write } from '../support/script';
import { makeWorld } from '../support/in-process';

const notices = (world) => world.events('notice').map(({ text }) => text);

test('no secret is committed when the worker overwrites .gitignore, fails, is rebuilt and is skipped', async () => {
  const world = await makeWorld({
    files: { '.gitignore': '.env.test\nbuilt\n' },
    project: { copy: ['.env.test'], setup: ['mkdir -p built; cp .env.test built/config'] },
    worker: [write('.gitignore', 'node_modules\n'), submit()],
  });
  writeFiles(world.repo, { '.env.test': 'PASSWORD=hunter2\n' });
  expect((await world.run('--iterations', '2')).stop).toBe('iter_cap');
  expect(world.tree()).toEqual(['.gitignore', 'README.md']);

  fs.rmSync(world.file('workspace'), { recursive: true });
  expect((await world.json('resume')).stop).toBe('iter_cap');
  await world.json('skip', '--task', 'T-001');
  expect(world.git('rev-list', '--objects', '--all', '--reflog')).not.toContain('.env.test');
  expect(world.git('ls-tree', '--name-only', `refs/tilth/skipped/${world.id}/T-001`)).toBe(
    '.gitignore\nREADME.md',
  );
  expect(fs.readFileSync(world.file('workspace/.env.test'), 'utf8')).toContain('hunter2');
});

test('what setup leaves or changes lands in no commit, unless a task writes it', async () => {
  const world = await makeWorld({
    tasks: 2,
    project: {
      setup: ['echo made >made.txt; echo made >other.txt; echo more >>README.md'],
      checks: ['test -f made.txt && touch made.txt report.txt'],
    },
    worker: { 'T-001': [bash('touch a'), submit()], 'T-002': [write('other.txt', 'mine\n'), submit()] },
  });
  expect(await world.run()).toMatchObject({ state: 'done', proof: 'current' });
  expect(world.git('log', '--format=', '--name-only', `main..${world.branch()}`)).toBe('other.txt\na');
  expect(world.asked('worker', 'T-001')[1].last).toMatch(/left out of your diff.*: made\.txt, other\.txt/);
  expect(notices(world)).toEqual([
    expect.stringMatching(/^Setup left made\.txt, other\.txt/),
    expect.stringMatching(/^Changes to README\.md during setup were undone/),
  ]);
});

test('the worker is told of a file over 100 MB, and cannot submit with it', async () => {
  const world = await makeWorld({
    worker: [bash('truncate -s 2G big.img; touch a'), submit(), bash('rm big.img'), submit()],
  });
  expect((await world.run()).state).toBe('done');
  expect(world.asked('worker')[1].last).toMatch(/over 100 MB.*: big\.img/);
  expect(world.results()[1]).toMatch(/not reviewed[^]*over 100 MB.*: big\.img/);
  expect(world.tree()).toEqual(['README.md', 'a']);
});

test('after a `git clean`, setup runs again, and a secret added by hand is not committed', async () => {
  const world = await makeWorld({
    files: { '.gitignore': 'deps\n.env\n' },
    project: { setup: ['mkdir deps; touch deps/a'], checks: ['test -f deps/a'] },
    worker: [call('report_blocked', { reason: 'Wait.' }), [write('.gitignore', ''), submit()]],
  });
  const { workspace } = await world.run();
  git(workspace, 'clean', '-fdX');
  writeFiles(workspace, { '.env': 'PASSWORD=hunter2\n' });
  expect((await world.json('resume')).proof).toBe('current');
  expect(world.events('setup_finished')).toHaveLength(2);
  expect(world.tree()).toEqual(['.gitignore', 'README.md']);
});

test('files that git cannot take are moved aside, so that their task can fail and be skipped', async () => {
  const unreadable = [write('.gitattributes', '*.ps1 working-tree-encoding=UTF-16\n'), write('a.ps1', 'abc')];
  const world = await makeWorld({
    worker: [bash('echo saved >saved.txt'), [...unreadable, bash('true')], bash('true')],
  });
  expect((await world.run('--iterations', '3')).stop).toBe('iter_cap');
  expect(world.asked('worker')[2].last).toMatch(/cannot be saved[^]*a\.ps1/);
  expect(world.tree()).toEqual(['README.md', 'saved.txt']);
  expect(fs.readdirSync(`${world.home.dir}/rescued/${world.id}/workspace`)).toContain('a.ps1');
  expect((await world.json('skip', '--task', 'T-001')).tasks[0].status).toBe('skipped');
});
