// What cannot or must not be committed, whatever a check or a verdict would say.
import path from 'node:path';
import { MAX_FILE_MEGABYTES, type Snapshot } from '../../git/snapshot';
import { globMatcher } from '../../inputs/feature/globs';
import { isInside } from '../../system/files';
import { listed } from '../../text/format';
import type { AttemptStep } from '../step';
import { diffForReview } from './reviewable-diff';

const MOST_NAMED = 20;
const UNDO = 'Undo these changes (`git show HEAD:path > path`, or delete a new file)';

/** One line for each rule that the files break, saying what to do about it. */
export async function objectionsTo(step: AttemptStep, snapshot: Snapshot): Promise<string[]> {
  const { tree, nestedRepos, oversized, copies } = snapshot;
  const { session, task, attempt, worktree, base } = step;
  const { protect, copy } = session.project;
  const { scope } = task.spec ?? attempt.task;
  const repo = await session.repo();
  const [changed, submodules, { objections }] = await Promise.all([
    repo.changedPaths(base, tree),
    worktree.editedSubmodules(base),
    diffForReview(step, tree),
  ]);
  const under = (names: string[]): string[] =>
    changed.filter((file) => names.some((name) => isInside(path.join('/', name), path.join('/', file))));
  const inScope = globMatcher(scope ?? ['**']);

  const rules: [string, string[]][] = [
    [`Nothing under .tilth/ may change. ${UNDO}`, under(['.tilth'])],
    [`The project protects these files. ${UNDO}`, changed.filter(globMatcher(protect))],
    [
      `These are outside the task's scope (${scope?.join(', ')}). ${UNDO}`,
      changed.filter((file) => !inScope(file)),
    ],
    [
      "These were copied from the user's checkout, or have the same content, and must stay ignored by git",
      [...under(copy), ...copies],
    ],
    [
      `A file over ${MAX_FILE_MEGABYTES} MB cannot be committed. Remove or ignore it, or undo your change`,
      oversized,
    ],
    ['An edit inside a submodule cannot be committed. Undo your edits in', submodules],
    ['A nested git repository cannot be committed. Remove its .git, or all of it', nestedRepos],
  ];
  return rules
    .filter(([, files]) => files.length > 0)
    .map(([rule, files]) => `- ${rule}: ${listed(files, MOST_NAMED)}`)
    .concat(objections);
}
