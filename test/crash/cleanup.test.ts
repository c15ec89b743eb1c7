// Clean-ups of sessions that a real worker has in hand.
import fs from 'node:fs';
import { checkouts, launchFile, refs } from '../cleanup/support';
import { isAlive, until } from '../support/scratch';
import { bash, call, gate, submit, write } from '../support/script';
import { makeWorld, newHome } from '../support/world';
import { sampledTest } from './sample';

// Each of these cuts a session short.
const test = sampledTest(3);

const workflowStatus = async (world, id = world.id) =>
  (await (await world.temporal()).workflow.getHandle(id).describe()).status.name;

test('cleanse refuses a running session; reset stops its command first, and it stays gone', async () => {
  const world = await makeWorld({
    worker: [bash('echo $$ > pid; while :; do date +%N >> beat; sleep 0.01; done')],
  });
  await world.start('--no-sandbox');
  await until(() => fs.existsSync(world.file('workspace/beat')));
  expect(await world.json('cleanse', '-y')).toMatchObject({
    code: 2,
    error: expect.stringContaining('is running'),
  });

  const { code, recovery } = await world.json('reset', '-y');
  expect(code).toBe(0);
  expect(isAlive(world.git('show', `${recovery}:pid`))).toBe(false);
  expect(await workflowStatus(world)).not.toBe('RUNNING');
  expect([refs(world, 'refs'), checkouts(world)]).toEqual([['refs/heads/main', recovery], 1]);
  await world.tilth('down');
  expect([world.file(), launchFile(world)].filter(fs.existsSync)).toEqual([]);
  expect(world.asked('worker')).toHaveLength(1);
});

test('every lane, and failed and skipped work, outlives a reset and a gc, and start --from brings it back', async () => {
  const blocked = call('report_blocked', { reason: 'Stuck.' });
  const world = await makeWorld({
    tasks: Array(4).fill({ front: 'depends_on: []' }),
    worker: {
      'T-002': [write('failed.txt', 'failed\n')],
      'T-003': [write('skipped.txt', 'skipped\n'), blocked],
      'T-004': [write('waiting.txt', 'waiting\n'), blocked],
    },
  });
  await world.run('--iterations', '3');
  await world.json('skip', '--task', 'T-003');
  expect(fs.readdirSync(world.file('worktrees'))).toEqual(['T-002', 'T-004']);
  fs.writeFileSync(world.file('workspace/mine.txt'), 'mine\n');
  const { recovery } = await world.json('reset', '-y');
  expect([refs(world), checkouts(world)]).toEqual([[recovery], 1]);
  world.git('gc', '--quiet', '--prune=now');

  const { stdout } = await world.tilth('recover');
  const shown = (name) => world.git('show', stdout.match(new RegExp(`${name} +git show (\\w+)`))[1]);
  expect(shown('wip/T-002')).toContain('+failed');
  expect(shown('skipped/T-003')).toContain('+skipped');
  expect(shown('worktrees/T-004')).toContain('+waiting');

  fs.rmSync(world.feature, { recursive: true });
  const again = await makeWorld({ repo: world.repo, worker: [write('new.txt', 'new\n'), submit()] });
  expect(await again.run('--from', recovery)).toMatchObject({ code: 0 });
  expect(again.tree()).toEqual(['README.md', 'T-001.txt', 'mine.txt', 'new.txt']);
  expect(again.subjects()).toEqual([
    'T-001: Task 1',
    `Uncommitted files of session ${world.id}`,
    'T-001: Task 1',
  ]);
});

test('after a crash, a deleted worktree is saved from the record, and prune ends the workflow', async () => {
  const waiting = gate(submit());
  const world = await makeWorld({
    home: newHome(),
    worker: [
      bash("printf 'one\\r\\ntwo\\r\\n' > made.sh; chmod +x made.sh"),
      call('edit_file', { path: 'made.sh', old_string: 'one\ntwo', new_string: 'één\n$&' }),
      write('new/file.txt', 'written\n'),
      waiting,
    ],
  });
  await world.start();
  await waiting.reached;
  await world.kill('supervisor', 'worker', 'server');
  fs.rmSync(world.file('workspace'), { recursive: true });

  const { recovery } = await world.json('reset', '-y');
  expect(world.service()).toBeNull();
  expect(world.git('show', `${recovery}:made.sh`)).toBe('één\r\n$&');
  expect(world.git('ls-tree', recovery, 'made.sh')).toMatch(/^100755/);
  expect(world.git('show', `${recovery}:new/file.txt`)).toBe('written');
  expect(checkouts(world)).toBe(1);

  await world.tilth('up');
  await until(async () => (await world.json('prune')) && (await workflowStatus(world)) !== 'RUNNING');
  expect(fs.existsSync(world.file())).toBe(false);
});
