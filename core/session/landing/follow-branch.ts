// Bringing the user's checkout along when its branch moves.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Repo } from '../../git/repo';
import { git } from '../../git/run';
import { pathsOf } from '../../git/status';
import { GITLINK } from '../../git/trees';
import { TilthError } from '../../system/errors';
import { listed } from '../../text/format';
import type { Checkout } from './checkouts';
import { matching, putInIndex, refreshIndex, survey, withScratchIndex } from './survey';

const INDEX_WAIT_MS = 3000;

/** The lock may be an editor's, or that of a git which outlived our worker. It is never ours to remove. */
async function awaitIndex({ root, gitDir }: Repo): Promise<void> {
  const lock = path.join(gitDir, 'index.lock');
  const patience = AbortSignal.timeout(INDEX_WAIT_MS);
  while (fs.existsSync(lock)) {
    if (patience.aborted) {
      throw new TilthError(`Another git is at work in ${root}.`, {
        hint: `If none is, remove ${lock}.`,
      });
    }
    await sleep(50);
  }
}

async function assertAtRest({ repo, busyWith }: Checkout): Promise<void> {
  const conflicts = await repo.git(['ls-files', '--unmerged']);
  if (busyWith || conflicts) {
    throw new TilthError(`${repo.root} is in the middle of ${busyWith ?? 'resolving conflicts'}.`, {
      hint: 'Finish or abort that first.',
    });
  }
  await awaitIndex(repo);
}

/** Refuses unless the whole checkout can go from one commit to the other with nothing of the user's lost. */
export async function assertCanFollow(checkout: Checkout, from: string, to: string): Promise<void> {
  await assertAtRest(checkout);
  const { blocked } = await survey(checkout.repo.place, from, to);
  if (blocked.length === 0) return;
  throw new TilthError(`Uncommitted files in ${checkout.repo.root} are in the way.`, {
    details: [listed(pathsOf(blocked), 20)],
    hint: 'Move them away or stash them first.',
  });
}

/**
 * Takes the index and the files from `from` to the branch's tip, and says what that leaves for the user.
 * It goes path by path, so it finishes a try that was cut, and passes round what the user has written since.
 */
export async function followBranch(checkout: Checkout, from: string, tip: string): Promise<string[]> {
  const { place, root } = checkout.repo;
  await assertAtRest(checkout);
  const { changes, blocked, staged } = await survey(place, from, tip);
  // Git leaves a path alone if it has the same there on both sides of the move.
  const start = await withScratchIndex(place, async (scratch) => {
    await git(scratch, ['read-tree', from]);
    await putInIndex(scratch, blocked, 'after');
    return git(scratch, ['write-tree']);
  });
  const unstaged = blocked.filter((change) => !staged.has(change.path));
  if (unstaged.length > 0) await putInIndex(place, unstaged, 'after');
  await refreshIndex(place);
  await git(place, ['read-tree', '-m', '-u', start, tip]);

  const arrived = new Set(await matching(place, blocked, 'after'));
  const kept = pathsOf(blocked.filter((change) => !arrived.has(change) && change.after.mode !== GITLINK));
  const submodules = pathsOf(changes.filter(({ after }) => after.mode === GITLINK));
  return [
    kept.length > 0 &&
      `In ${root}, your own ${listed(kept)} stayed in place of what landed. \`git diff HEAD\` shows how they differ.`,
    submodules.length > 0 && `In ${root}, run \`git submodule update --init\` for ${listed(submodules)}.`,
  ].filter((line) => line !== false);
}
