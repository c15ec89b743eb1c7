// Ends the processes of one run of jest, and removes its folder. Its input closes when jest ends, even by a SIGKILL.
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');

const runDir = process.argv[2];

/** Services detach from the run, but every process of it has a variable, such as TILTH_HOME, that leads into its folder. */
function killIfOfRun(pid) {
  try {
    return (
      fs.readFileSync(`/proc/${pid}/environ`, 'latin1').includes(`=${runDir}`) && process.kill(pid, 'SIGKILL')
    );
  } catch {
    // It has just ended, or it is another user's.
    return false;
  }
}

const allPids = () => fs.readdirSync('/proc').map(Number).filter(Boolean);

async function reap() {
  // Elsewhere, a service stops by itself once its home is removed.
  if (process.platform === 'linux') {
    while (allPids().filter(killIfOfRun).length > 0) await sleep(20);
    for (const line of fs.readFileSync('/proc/self/mounts', 'utf8').split('\n')) {
      const [, mountPoint] = line.split(' ');
      if (mountPoint?.startsWith(`${runDir}/`)) spawnSync('umount', ['--lazy', mountPoint]);
    }
  }
  fs.rmSync(runDir, { recursive: true, force: true, maxRetries: 3 });
}

process.stdin.on('close', reap).resume();
