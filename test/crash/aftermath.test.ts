// What a power cut, or the user's `git gc` after a crash, does to what was on disk.
import fs from 'node:fs';
import { git, until, writeFiles } from '../support/scratch';
import { bash, gate, submit, write } from '../support/script';
import { makeWorld } from '../support/world';
import { EVERYTHING } from './halfway';
import { sampledTest } from './sample';

const test = sampledTest(6);

async function halfWritten() {
  const reply = gate(submit());
  const worker = [bash('echo one >1.txt; echo two >2.txt; : >emptied.txt'), write('3.txt', 'three\n'), reply];
  const world = await makeWorld({ worker, files: { 'emptied.txt': 'Text.\n' } });
  await world.start();
  await reply.reached;
  return { world, reply };
}

test('files that a power cut emptied or zeroed get their saved content back', async () => {
  const { world, reply } = await halfWritten();
  await world.kill(...EVERYTHING);
  writeFiles(world.file('workspace'), { '1.txt': '', '2.txt': '\0\0\0\0', '3.txt': '', 'README.md': '' });
  reply.open();
  expect((await world.json('resume')).proof).toBe('current');
  expect(['1.txt', '2.txt', '3.txt', 'README.md', 'emptied.txt'].map(world.committed)).toEqual([
    'one',
    'two',
    'three',
    'A repo.',
    '',
  ]);
});

test('after a pause, a file that the user empties stays empty, and one that the disk lost does not', async () => {
  const { world, reply } = await halfWritten();
  await world.json('pause');
  await world.kill(...EVERYTHING);
  const { mtime } = fs.statSync(world.file('workspace/2.txt'));
  writeFiles(world.file('workspace'), { '1.txt': '', '2.txt': '' });
  fs.utimesSync(world.file('workspace/2.txt'), mtime, mtime);
  reply.open();
  await world.json('resume');
  expect(['1.txt', '2.txt'].map(world.committed)).toEqual(['', 'two']);
});

/** A ref's lock that keeps being renewed holds the landing just after its commit is prepared. */
async function prunedWhileLanding(task) {
  const reply = gate(submit());
  const world = await makeWorld({ tasks: [task], worker: [write('a.txt', 'a\n'), reply] });
  await world.start();
  await reply.reached;
  const lock = `.git/refs/heads/${world.branch()}.lock`;
  const renewing = setInterval(() => writeFiles(world.repo, { [lock]: '' }), 100);
  writeFiles(world.repo, { [lock]: '' });
  reply.open();
  const { sha } = await until(() => world.events('commit_prepared')[0]);
  await world.kill(...EVERYTHING);
  clearInterval(renewing);
  fs.rmSync(`${world.repo}/${lock}`);
  git(world.repo, 'gc', '--prune=now');
  expect(() => world.git('cat-file', '-e', sha)).toThrow();
  return world;
}

test.each([{}, { front: 'depends_on: []' }])(
  'a prepared commit that was pruned is made again: %j',
  async (task) => {
    const world = await prunedWhileLanding(task);
    expect((await world.json('resume')).proof).toBe('current');
    expect(world.subjects()).toEqual(['T-001: Task 1']);
    expect(world.requests).toHaveLength(3);
  },
);

test('a task whose commit is prepared and not on the branch can be skipped', async () => {
  const world = await prunedWhileLanding({});
  expect((await world.json('skip', '--task', 'T-001')).tasks[0].status).toBe('skipped');
  expect(world.subjects()).toEqual([]);
  expect(world.git('show', `refs/tilth/skipped/${world.id}/T-001:a.txt`)).toBe('a');
});

test("without the sandbox, a commit made after a crash in a command is still the user's", async () => {
  const world = await makeWorld({ worker: [bash('touch began; sleep 600'), submit()] });
  await world.start('--no-sandbox');
  await until(() => fs.existsSync(world.file('workspace/began')));
  await world.kill(...EVERYTHING);
  git(world.file('workspace'), 'commit', '--allow-empty', '-m', 'Mine');
  await world.json('resume');
  expect(world.subjects()).toEqual(['Mine', 'T-001: Task 1']);
});
