// What the other tests, and CI's verdict on them, rely on.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { runCli, spawnCli } from '../support/cli';
import { cleanEnv, isAlive, onCleanUp, scratchDir, writeFiles } from '../support/scratch';

describe("CI's last line", () => {
  const PASSED = {
    success: true,
    numPassedTests: 5,
    numFailedTests: 0,
    numRuntimeErrorTestSuites: 0,
    numPendingTests: 2,
    numTodoTests: 1,
  };
  const failed = (counts) => JSON.stringify({ ...PASSED, success: false, ...counts });

  test.each([
    ['passed', JSON.stringify(PASSED), '10 passed, 0 failed, 6 skipped', 0],
    [
      'failed',
      failed({ numFailedTests: 2, numRuntimeErrorTestSuites: 1 }),
      '10 passed, 3 failed, 6 skipped',
      1,
    ],
    ['failed outside any test', failed({}), '10 passed, 1 failed, 6 skipped', 1],
    ['died as it wrote its results', '{"succ', '5 passed, 1 failed, 3 skipped', 1],
    ['left no results', null, '5 passed, 1 failed, 3 skipped', 1],
  ])('counts a second run that %s', (_, second, line, status) => {
    const cwd = scratchDir();
    writeFiles(cwd, { first: JSON.stringify(PASSED), ...(second && { second }) });
    const args = [path.join(__dirname, '../../scripts/count-tests.js'), 'first', 'second'];
    const result = spawnSync(process.execPath, args, { cwd, env: cleanEnv(), encoding: 'utf8' });
    expect(result).toMatchObject({ stdout: `${line}\n`, status });
  });
});

test('a loaded CLI answers as a new process does, whatever command came before', async () => {
  const [first, second] = [scratchDir(), scratchDir()];
  const earlier = cleanEnv({ TILTH_HOME: first, TILTH_WORKER_MODEL: 'earlier' });
  expect((await runCli(['config'], { cwd: first, env: earlier })).stdout).toContain('earlier');
  const place = { cwd: second, env: cleanEnv({ TILTH_HOME: second }) };
  for (const args of [['config'], ['recover', '--json'], ['statsu']])
    expect(await runCli(args, place)).toEqual(await spawnCli(args, place).ended);
});

(process.platform === 'linux' ? test : test.skip)(
  "the reaper ends its run's processes, stopped ones too, and spares another run's",
  async () => {
    const [ourDir, theirDir] = [scratchDir(), scratchDir()];
    const [ours, theirs] = [ourDir, theirDir].map((dir) => {
      const env = { PATH: process.env.PATH, TILTH_HOME: path.join(dir, 'home') };
      const child = spawn('sleep', ['600'], { env, detached: true, stdio: 'ignore' });
      onCleanUp(() => child.kill('SIGKILL'));
      return child;
    });
    ours.kill('SIGSTOP');

    const reaper = spawn(process.execPath, [path.join(__dirname, '../support/reaper.js'), ourDir]);
    reaper.stdin.end();
    await Promise.all([once(reaper, 'exit'), once(ours, 'exit')]);
    expect([ours.signalCode, fs.existsSync(ourDir)]).toEqual(['SIGKILL', false]);
    expect([isAlive(theirs.pid), fs.existsSync(theirDir)]).toEqual([true, true]);
  },
);
