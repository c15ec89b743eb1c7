// What sends a submission back before the evaluator is paid to read it.
import { leftoverConflicts, type Merge } from '../../git/conflict-markers';
import { type Diff, diffLimits, type DiffRules, readDiff } from '../../git/diff';
import { type FileDiff, folderOf, quotedPath } from '../../git/file-diff';
import { counted, listed } from '../../text/format';
import type { AttemptStep } from '../step';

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

async function conflictObjection(step: AttemptStep, tree: string): Promise<string | null> {
  const { session, work, base } = step;
  const merge: Merge = { base, conflicts: work.conflicts, workBefore: work.beforeMerge };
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
