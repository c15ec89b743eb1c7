export function sessionBranch(id: string): string {
  return `session/${id}`;
}

export function snapshotRef(id: string, task: string): string {
  return `refs/tilth/snapshots/${id}/${task}`;
}

export function wipRef(id: string, task: string): string {
  return `refs/tilth/wip/${id}/${task}`;
}

export function skippedRef(id: string, task: string): string {
  return `refs/tilth/skipped/${id}/${task}`;
}

/** A chain of the files that were put back after a check, or to make way for a landing. */
export function displacedRef(id: string): string {
  return `refs/tilth/displaced/${id}`;
}

/** A commit, or uncommitted files, that someone left in a worktree and that the session has moved on from. */
export function keptRef(id: string, name: string): string {
  return `refs/tilth/kept/${id}/${name}`;
}

/** The merge that an `update` is moving the branch to. */
export function updateRef(id: string): string {
  return `refs/tilth/update/${id}`;
}

/** Where `accept` keeps the Proof of each commit that it lands. */
export const NOTES_REF = 'refs/notes/tilth';

export const RECOVERY_REFS = 'refs/tilth/recovery';

export function recoveryRef(id: string): string {
  return `${RECOVERY_REFS}/${id}`;
}

export function isOurRef(ref: string): boolean {
  return /^refs\/(tilth|heads\/session)\//.test(ref) && !ref.includes('..');
}
