// Neither git nor a command syncs the files that it writes, so a power cut can leave them empty or full of zeros.
import fs from 'node:fs';
import { isRefusal } from '../../git/run';
import { MAX_FILE_MEGABYTES } from '../../git/snapshot';
import type { Worktree } from '../../git/worktree';
import { listed } from '../../text/format';
import { recordedFiles } from '../cleanup/recorded-files';
import type { LiveSession } from '../live-session';
import { occupantOf } from '../record/state';

/** A file's time comes from a coarser clock than the record's, and can lag it by a few milliseconds. */
const CLOCK_LAG_MS = 10;

/** A file that was written after `openSince` may have been emptied on purpose. */
function wasLost(file: Buffer, openSince: string | null | undefined): boolean {
  const stats = fs.existsSync(file) && fs.lstatSync(file);
  if (!stats || !stats.isFile() || stats.size > MAX_FILE_MEGABYTES * 2 ** 20) return false;
  if (openSince && stats.mtimeMs >= Date.parse(openSince) - CLOCK_LAG_MS) return false;
  return fs.readFileSync(file).every((byte) => byte === 0);
}

/** Gives such files their content back, from the record or from HEAD. */
export async function refillLostFiles(session: LiveSession, name: string, worktree: Worktree): Promise<void> {
  const { state } = session;
  const head = await worktree.head();
  if (!head) return;
  const work = occupantOf(state, name)?.work;
  try {
    const saved = work ? (await recordedFiles(await session.repo(), head.commit, work)).tree : head.commit;
    const files = await worktree.revertFiles(saved, (file) =>
      wasLost(file, state.worktrees.get(name)?.openSince),
    );
    const text = `These files had lost their content, as in a power cut, and were restored: ${listed(files)}.`;
    session.append(files.length > 0 && { type: 'notice', payload: { text } });
  } catch (error) {
    // Files that git cannot read are for the worker to mend, when it submits them.
    if (!isRefusal(error)) throw error;
  }
}
