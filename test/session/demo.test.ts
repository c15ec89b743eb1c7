import fs from 'node:fs';
import { cleanEnv, git, scratchDir, writeFiles } from '../support/scratch';
import { newHome, spawnCli } from '../support/world';

test("the demo builds its example with one rejection, whatever the user's settings, and shows its Proof", async () => {
  const home = newHome();
  writeFiles(home.dir, { '.env': 'TILTH_MAX_TOKEN_DOLLAR_SPEND=0\nTILTH_NOTIFY_COMMAND=touch notified\n' });
  const env = cleanEnv({ TILTH_HOME: home.dir, TMPDIR: scratchDir(), TILTH_MAX_ITERATIONS_PER_TASK: '1' });
  const { code, stdout, stderr } = await spawnCli(['demo', '--json'], { cwd: '/', env }).ended;
  const { source, branch, proof } = JSON.parse(stdout);
  expect([code, proof]).toEqual([0, 'current']);
  expect(git(source, 'rev-list', '--count', `main..${branch}`)).toBe('3');
  expect(stderr).toMatch(/scripted model[^]*rejected[^]*Proof +current[^]*passed: test/);
  expect(fs.readdirSync(home.dir)).not.toContain('notified');
});
