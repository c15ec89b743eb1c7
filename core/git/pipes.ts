// Git opens `.gitignore` and its like without a look at what they are, and a named pipe never answers.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

const PATIENCE_MS = 1000;

/** A pipe holds no data, so nothing is lost with it. */
function removeIfAwaited(pipe: string): void {
  try {
    const fd = fs.openSync(pipe, fs.constants.O_WRONLY | fs.constants.O_NONBLOCK | fs.constants.O_NOFOLLOW);
    try {
      fs.unlinkSync(pipe);
    } finally {
      fs.closeSync(fd);
    }
  } catch {
    // Opening it in this way fails unless a reader is waiting.
  }
}

async function watch(dir: string, signal: AbortSignal): Promise<void> {
  for (;;) {
    await sleep(PATIENCE_MS, undefined, { signal });
    const args = ['.', '-type', 'p', '-path', '*/.git*', '-print0'];
    // One unreadable folder makes `find` fail, after it has listed the rest.
    const { stdout } = await promisify(execFile)('find', args, { cwd: dir, signal }).catch(
      (failure: { stdout: string }) => failure,
    );
    for (const pipe of stdout.split('\0').filter(Boolean)) removeIfAwaited(`${dir}/${pipe}`);
  }
}

/** Runs git's `work` in `dir`. While that is slow, any pipe that it waits on is removed, and it goes on. */
export async function pastPipes<T>(dir: string, work: () => Promise<T>): Promise<T> {
  const ended = new AbortController();
  watch(dir, ended.signal).catch(() => undefined);
  return work().finally(() => ended.abort());
}
