// What sends a submission back before the evaluator is paid to read it.
import { counted, listed } from '../../store/format';
import { leftoverConflicts, type Merge } from '../../store/git/conflict-markers';
import { type Diff, diffLimits, type DiffRules, readDiff } from '../../store/git/diff';
import { type FileDiff, folderOf, quotedPath } from '../../store/git/file-diff';
import type { SessionEvent } from '../../store/record/events';
import { SessionRecord } from '../../store/record/session-record';
import type { AttemptStep } from '../steps/step';

const MOST_NAMED = 20;
const LARGEST_NAMED = 5;
const FOLDER_DEPTH = 2;
const REMEDY =
  'Delete what does not belong in the commit, or have git ignore it. If the task needs all of it, call ' +
  'report_blocked: the user can list files under `generated`, or raise `max_diff_mb`, in .tilth/project.yaml.';

function size(bytes: number): string {
  if (bytes < 2 ** 10) return counted(bytes, 'byte');
  return bytes < 2 ** 20 ? `${Math.round(bytes / 2 ** 10)} kB` : `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
}

function largest(amounts: [name: string, amount: number][], inWords: (amount: number) => string): string {
  return amounts
    .filter(([, amount]) => amount > 0)
    .sort(([, a], [, b]) => b - a)
    .slice(0, LARGEST_NAMED)
    .map(([name, amount]) => `${quotedPath(name)} (${inWords(amount)})`)
    .join(', ');
}

export function sizeObjection({ exceeds, counted: files }: Diff, rules: DiffRules): string | null {
  if (!exceeds) return null;
  const limits = diffLimits(rules);
  if (exceeds === 'bytes') {
    const named = largest(
      files.map(({ path, bytes }) => [path, bytes]),
      size,
    );
    return `- The diff has more than the ${size(limits.bytes)} of changed text that a review takes. The largest changes, roughly: ${named}. ${REMEDY}`;
  }
  const folders = new Map<string, number>();
  for (const folder of files.map(({ path }) => folderOf(path, FOLDER_DEPTH)))
    folders.set(folder, (folders.get(folder) ?? 0) + 1);
  const inFiles = (count: number): string => counted(count, 'file');
  return `- The diff has ${inFiles(files.length)}, and a review takes ${inFiles(limits.files)}. The largest folders: ${largest([...folders], inFiles)}. ${REMEDY}`;
}

/** The task's own files before a merge, leaving out any merge that began while a conflict was still open. */
export function workBeforeMerge(events: SessionEvent[], task: string, worktree: string): string | undefined {
  let tree: string | undefined;
  let isInConflict = false;
  for (const { type, payload } of events) {
    if (type === 'worktree_pinned' && payload.worktree === worktree && !isInConflict)
      tree = payload.merged ?? tree;
    if (type === 'task_rebased' && payload.task_id === task) isInConflict ||= payload.conflicts.length > 0;
    if (type === 'case_submitted' && payload.task_id === task) isInConflict = false;
  }
  return tree;
}

/** The state lets go of the trees before a merge, so they are read from the log. */
function mergeEvents({ session }: AttemptStep): SessionEvent[] {
  const events: SessionEvent[] = [];
  new SessionRecord(session.paths.dir, (event) => {
    if (['worktree_pinned', 'task_rebased', 'case_submitted'].includes(event.type)) events.push(event);
  });
  return events;
}

async function conflictObjection(step: AttemptStep, tree: string): Promise<string | null> {
  const { session, task, work, base } = step;
  const merge: Merge = {
    base,
    conflicts: work.conflicts,
    workBefore: () => workBeforeMerge(mergeEvents(step), task.id, work.worktree),
  };
  const places = (await leftoverConflicts(await session.repo(), merge, tree)).map(
    ({ path, line }) => `${quotedPath(path)} (${line ? `line ${line}` : 'rename or delete this file'})`,
  );
  if (places.length === 0) return null;
  return `- Conflict markers are still there. Resolve them in: ${listed(places, MOST_NAMED)}`;
}

/** The diff of `tree`, with one line for each reason not to review it. */
export async function diffForReview(
  step: AttemptStep,
  tree: string,
): Promise<{ files: FileDiff[]; objections: string[] }> {
  const { session, base } = step;
  const diff = await readDiff(await session.repo(), base, tree, session.project);
  const objections = [sizeObjection(diff, session.project), await conflictObjection(step, tree)];
  return { files: diff.files, objections: objections.filter((objection) => objection !== null) };
}
