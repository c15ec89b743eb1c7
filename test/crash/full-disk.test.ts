// The home, with Temporal's data, and the repo lie on a small file system of the test's own.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { locateHome } from '../../core/inputs/settings/environment';
import { stopService } from '../../worker/service/control';
import { makeRepo, onCleanUp, scratchDir } from '../support/scratch';
import { bash, submit, write } from '../support/script';
import { makeWorld } from '../support/world';
import { ending, expectDone, halfway } from './halfway';
import { sampledTest } from './sample';

const test = sampledTest(3);

const disk = scratchDir();
const isMounted = spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=48m', 'tmpfs', disk]).status === 0;
const home = locateHome({ TILTH_HOME: path.join(disk, 'home') });
const filler = path.join(disk, 'filler');
onCleanUp(async () => {
  await stopService(home);
  if (isMounted) spawnSync('umount', ['--lazy', disk]);
});

const FULL = { code: 4, state: 'stopped', stop: 'error', stop_detail: expect.stringMatching(/disk is full/) };

function fillDisk() {
  expect(() => fs.writeFileSync(filler, Buffer.alloc(48 << 20))).toThrow(/ENOSPC/);
}

function repoOnDisk() {
  const repo = fs.mkdtempSync(path.join(disk, 'repo-'));
  fs.cpSync(makeRepo(), repo, { recursive: true });
  return repo;
}

(isMounted ? describe : describe.skip)('a full disk stops the session with its cause', () => {
  afterEach(() => fs.rmSync(filler, { force: true }));

  test('and the reply in hand is not bought again once there is room', async () => {
    const { world, reply, client } = await halfway({ home, repo: repoOnDisk() });
    fillDisk();
    reply.open();
    expect(await ending(client)).toMatchObject(FULL);

    fs.rmSync(filler);
    expectDone(world, await world.json('resume'), { lost: 0 });
  });

  test('and a resume with no room says so, and harms nothing', async () => {
    const { world, reply, client } = await halfway({ home, repo: repoOnDisk() });
    fillDisk();
    reply.open();
    await client.ended;
    fs.rmSync(filler);
    fillDisk();
    const { code, stderr } = await world.tilth('resume');
    expect(code).toBe(2);
    expect(stderr).toMatch(/disk is full/);

    fs.rmSync(filler);
    expectDone(world, await world.json('resume'), { lost: 0 });
  });

  test('when a command has filled it, and that command is not run again', async () => {
    const fill = bash('echo ran >>ran.txt; cat /dev/zero >"$TMPDIR/big"; seq 10000');
    const worker = [write('a.txt', 'a\n'), fill, submit()];
    const world = await makeWorld({ home, repo: repoOnDisk(), worker });
    expect(await world.run()).toMatchObject(FULL);

    fs.rmSync(world.file('tmp/T-001/big'));
    expect((await world.json('resume')).code).toBe(0);
    expect(world.committed('ran.txt')).toBe('ran');
    expect(world.requests).toHaveLength(4);
  });
});
