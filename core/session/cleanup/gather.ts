// Turns all of a session's work that a clean-up would lose into git objects.
import path from 'node:path';
import { canonical, isRealDir, registeredAdminDirs } from '../../git/admin-dir';
import { commitsLeftBehind, readGitState } from '../../git/inspect';
import { snapshotRef } from '../../git/refs';
import type { Repo } from '../../git/repo';
import { isRefusal, unlessRefusal } from '../../git/run';
import { Worktree } from '../../git/worktree';
import { listed, shortSha } from '../../text/format';
import { WORKSPACE } from '../record/state';
import { hasRecordedFiles, recordedFiles } from '../worktrees/recorded-files';
import type { Part, Recovery, SavedWork } from './recovery';
import type { Remains, Subject } from './remains';
import { trackedRepos } from './rescue';

export interface Gathered {
  /** Null if there is nothing to save. */
  work: SavedWork | null;
  /** What git cannot take: nested repos, files that are too large, edited submodules, and worktrees that it cannot read. */
  unsaved: string[];
  notes: string[];
}

/** One worktree's files, and the commit that they were on. */
interface Files {
  name: string;
  head: string;
  tree: string;
}

async function readFolder(
  repo: Repo,
  dir: string,
  base: string,
  copied: string[] = [],
): Promise<Omit<Files, 'name'> & { inner: string[] }> {
  const read = async (worktree: Worktree, head: string): ReturnType<typeof readFolder> => {
    const { tree, nestedRepos, oversized } = await worktree.snapshot(head, copied);
    const [edited, tracked] = await Promise.all([
      worktree.editedSubmodules(head),
      trackedRepos(repo, dir, tree),
    ]);
    return { head, tree, inner: [...nestedRepos, ...oversized, ...edited, ...tracked] };
  };
  const worktree = Worktree.open(repo, dir);
  if (!worktree) return Worktree.withStale(repo, dir, (stale) => read(stale, base));
  return read(worktree, (await worktree.head())?.commit ?? base);
}

async function filesOnDisk(
  { paths, record }: Subject,
  repo: Repo,
  folders: string[],
  tip: string,
): Promise<{ files: Files[]; unsaved: string[] }> {
  const [files, unsaved]: [Files[], string[]] = [[], []];
  for (const dir of folders.filter((folder) => isRealDir(canonical(folder)))) {
    // It was being built, so it holds less than the record does.
    if (record?.state.worktrees.get(path.basename(dir))?.ready === false) continue;
    try {
      const { head, tree, inner } = await readFolder(repo, dir, tip, record?.state.plan?.project.copy);
      files.push({ name: path.relative(paths.dir, dir), head, tree });
      unsaved.push(...inner.map((folder) => path.join(dir, folder)));
    } catch (error) {
      if (!isRefusal(error)) throw error;
      unsaved.push(dir);
    }
  }
  return { files, unsaved };
}

async function filesInRecord(
  { id, paths, record }: Subject,
  repo: Repo,
  found: Files[],
  tip: string,
): Promise<{ files: Files[]; notes: string[] }> {
  const [files, notes]: [Files[], string[]] = [[], []];
  for (const { id: task, work } of record?.state.tasks.values() ?? []) {
    if (!work || !hasRecordedFiles(work)) continue;
    const dir = paths.worktree(work.worktree);
    const name = path.relative(paths.dir, dir);
    if (found.some((each) => each.name === name)) continue;
    const head = (work.base && (await repo.resolve(work.base))) || tip;
    const source = { chain: snapshotRef(id, task), base: head };
    // A snapshot that git no longer has must not keep the clean-up from saving the rest.
    const { tree, lost } =
      (await recordedFiles(repo, work, source).catch(unlessRefusal)) ??
      (await recordedFiles(repo, { ...work, snapshot: null }, source));
    files.push({ name, head, tree });
    if (lost.length > 0) notes.push(`the last edits to ${listed(lost)}: ${name} was already deleted`);
  }
  return { files, notes };
}

/** With no record to say which tasks are open, each task's last snapshot is kept unless it was committed. */
async function filesInSnapshots(repo: Repo, { refs }: Remains, tip: string): Promise<Files[]> {
  const committed = await repo.git(['rev-list', '--max-count=1000', '--format=%T', tip]);
  const files: Files[] = [];
  for (const { ref, object } of refs.filter(isSnapshots)) {
    const tree = await repo.treeOf(object);
    if (!committed.includes(tree)) files.push({ name: partName(ref), head: tip, tree });
  }
  return files;
}

const isSnapshots = ({ ref }: { ref: string }): boolean => partName(ref).startsWith('snapshots/');

/** `refs/tilth/wip/<id>/T-002` is `wip/T-002`. */
const partName = (ref: string): string => ref.split('/').toSpliced(3, 1).slice(2).join('/');

async function asPart(repo: Repo, { name, head, tree }: Files, message: string): Promise<Part> {
  if (tree === (await repo.treeOf(head))) return { name, commit: head };
  return { name, commit: await repo.commitTree({ tree, parents: [head], message, sign: false }) };
}

/** A worktree's git dir outlasts its folder, so those that were deleted by hand are read too. */
async function partsInGitDirs(
  { paths }: Subject,
  repo: Repo,
  folders: string[],
  files: Files[],
): Promise<Part[]> {
  const parts: Part[] = [];
  for (const dir of folders) {
    const name = path.relative(paths.dir, dir);
    const saved = files.find((each) => each.name === name);
    for (const gitDir of registeredAdminDirs(repo.commonDir, dir)) {
      const { head, staged } = await readGitState(repo, gitDir);
      if (head && head !== saved?.head) parts.push({ name: `HEAD of ${name}`, commit: head });
      for (const commit of await commitsLeftBehind(repo, gitDir, head))
        parts.push({ name: `${shortSha(commit)} left behind in ${name}`, commit });
      if (head && staged && staged !== saved?.tree)
        parts.push(
          await asPart(repo, { name: `staged in ${name}`, head, tree: staged }, `Staged files of ${name}`),
        );
    }
  }
  return parts;
}

/** `earlier` is what an interrupted clean-up saved. What it alone still has is carried over. */
export async function gather(
  subject: Subject,
  repo: Repo,
  remains: Remains,
  earlier: Recovery | null,
): Promise<Gathered> {
  const isEmpty = !remains.tip && remains.worktrees.length === 0 && remains.refs.length === 0;
  if (isEmpty && (earlier || !subject.record?.state.tip || subject.record.state.archived))
    return { work: null, unsaved: [], notes: [] };
  const tip =
    remains.tip ??
    earlier?.tip ??
    (await repo.resolve(subject.record?.state.tip ?? 'HEAD')) ??
    (await repo.resolve('HEAD'));
  if (!tip) return { work: null, unsaved: remains.worktrees, notes: [] };

  const { files, unsaved } = await filesOnDisk(subject, repo, remains.worktrees, tip);
  const recorded = earlier ? { files: [], notes: [] } : await filesInRecord(subject, repo, files, tip);
  files.push(...recorded.files, ...(subject.record ? [] : await filesInSnapshots(repo, remains, tip)));

  const workspace = files.find(({ name }) => name === WORKSPACE);
  const carried = earlier?.tip === tip ? earlier : null;
  const candidates = [
    ...(carried?.parts ?? (earlier ? [{ name: 'earlier clean-up', commit: earlier.commit }] : [])),
    ...(workspace ? [{ name: `HEAD of ${WORKSPACE}`, commit: workspace.head }] : []),
    ...(await partsInGitDirs(subject, repo, remains.worktrees, files)),
    ...remains.refs
      .filter((ref) => !isSnapshots(ref))
      .map(({ ref, object }) => ({ name: partName(ref), commit: object })),
  ];
  for (const each of files)
    if (each !== workspace) candidates.push(await asPart(repo, each, `Uncommitted files of ${each.name}`));
  const parts = new Map<string, Part>();
  for (const part of candidates) if (!(await repo.isAncestor(part.commit, tip))) parts.set(part.name, part);

  const tree = workspace?.tree ?? carried?.tree ?? (await repo.treeOf(tip));
  return { work: { tip, tree, parts: [...parts.values()] }, unsaved, notes: recorded.notes };
}
