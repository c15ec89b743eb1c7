// What a session writes, runs and shows when its API key is also a text that its work needs.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { killTest } from '../crash/sample';
import { scratchDir } from '../support/scratch';
import { bash, call, gate, submit, write } from '../support/script';
import { makeWorld } from '../support/world';

const KEY = 'sk-no-key-required';
const env = { TILTH_API_KEY: KEY };

/** The files of the session's record that hold the key. Its worktree is no part of the record. */
function filesWithKey(world) {
  const found = execFileSync('sh', ['-c', `grep -rlF --exclude-dir=workspace ${KEY} . || true`], {
    cwd: world.file(),
  });
  return `${found}`.split('\n').filter(Boolean);
}

test('tools, setup and checks get the true text, and neither the record nor another host does', async () => {
  const reviewer = await makeWorld();
  const world = await makeWorld({
    env: { ...env, TILTH_EVALUATOR_BASE_URL: reviewer.model.url },
    tasks: [{ body: `Make ${KEY} the default.\n\n## Acceptance criteria\n- It works` }],
    files: { '.gitignore': 'made\n', old: `key = ${KEY} # old\n` },
    project: { setup: [`echo ${KEY} > made`], checks: [`grep -F ${KEY} made && wc -c < made | grep -x 19`] },
    worker: [
      [
        write('written', `${KEY} [redacted]\n`),
        call('edit_file', { path: 'old', old_string: `${KEY} # old`, new_string: `${KEY} # new` }),
        bash(`echo ${KEY} '[redacted]' > run`),
        write('old', 'key = [redacted] # rewritten\n'),
      ],
      submit(),
    ],
  });
  expect(await world.run()).toMatchObject({ code: 0, proof: 'current' });
  expect(['written', 'run', 'old'].map(world.committed)).toEqual([
    `${KEY} [redacted]`,
    `${KEY} [redacted]`,
    `key = ${KEY} # new`,
  ]);
  expect(world.asked('worker')[0].prompt).toContain(`Make ${KEY} the default.`);
  expect(world.events('plan_read')).toHaveLength(1);
  expect(reviewer.requests[0].prompt).toContain('+[redacted] [redacted]');
  expect(JSON.stringify(reviewer.requests.map(({ messages }) => messages))).not.toContain(KEY);

  // The session's launch is gone by now, and this shell lacks the key.
  delete world.env.TILTH_API_KEY;
  await world.tilth('down');
  fs.writeFileSync(path.join(world.file('workspace'), 'more'), 'more\n');
  execFileSync('sh', ['-c', `git add more && git commit -qm "Use ${KEY}"`], { cwd: world.file('workspace') });
  expect((await world.json('done', world.id)).code).toBe(0);
  expect(filesWithKey(world)).toEqual([]);
});

killTest('a lost worktree is rebuilt with the true text after a resume with another key', async () => {
  const reply = gate(submit());
  const world = await makeWorld({ env, worker: [write('config', `${KEY}\n`), reply] });
  await world.start();
  await reply.reached;
  fs.rmSync(world.file('workspace'), { recursive: true });
  await world.kill('supervisor', 'worker');
  await world.json('pause', world.id);
  reply.open();
  world.env.TILTH_API_KEY = 'sk-another-key-0123456789';
  expect((await world.json('resume', world.id)).code).toBe(0);
  expect(world.events('worktree_creating')).toHaveLength(2);
  expect(world.committed('config')).toBe(KEY);
  expect(filesWithKey(world)).toEqual([]);
});

test("an export from a shell without the key masks it in a failed task's diff, and in a skipped one's", async () => {
  const world = await makeWorld({ env, worker: [bash('echo sk-no-key-"required" > config')] });
  const exported = async () => {
    const file = path.join(scratchDir(), 'review.html');
    delete world.env.TILTH_API_KEY;
    await world.json('visualize', world.id, '--export', file);
    world.env.TILTH_API_KEY = KEY;
    return fs.readFileSync(file, 'utf8').match(/\+(sk-no-key-required|\[redacted\])/g);
  };
  await world.run('--iterations', '1');
  expect(await exported()).toEqual(['+[redacted]']);
  await world.json('skip', world.id, '--task', 'T-001');
  await world.json('resume', world.id);
  fs.rmSync(path.join(world.home.dir, 'launches', `${world.id}.json`), { force: true });
  expect(await exported()).toEqual(['+[redacted]']);
});

killTest('the commands that act on a record know its true text', async () => {
  const reply = gate(submit());
  const world = await makeWorld({
    env,
    tasks: [{ title: `Default to ${KEY}` }],
    project: { setup: [`false ${KEY}`] },
    worker: [write('config', `${KEY}\n`), reply],
  });
  expect(await world.run()).toMatchObject({ stop: 'setup', tasks: [{ title: 'Default to [redacted]' }] });
  await world.json('setup', world.id, '--mark-complete');
  await world.json('resume', world.id, '--detach');
  await reply.reached;
  expect(world.events('session_resume')).toMatchObject([{ restarted: [] }]);

  await world.kill('supervisor', 'worker');
  fs.rmSync(world.file('workspace'), { recursive: true });
  delete world.env.TILTH_API_KEY;
  await world.json('pause', world.id);
  const { recovery } = await world.json('reset', world.id, '--yes');
  expect(world.git('show', `${recovery}:config`)).toBe(KEY);
});
