// The repo that a session came from.
import { TilthError } from './errors';
import { Repo } from './git/repo';
import type { Env } from './home';
import type { SessionRecord } from './record/session-record';
import type { SessionState } from './record/state';

export const headRef = (branch: string): string => `refs/heads/${branch}`;

/** Whether a commit holds the unreviewed work of a failed task. */
export const isPlaceholder = (subject: string): boolean => /^T-\d+: FAILED \(\w+\): /.test(subject);

export async function openSource(state: SessionState, env: Env): Promise<Repo> {
  const repo = await Repo.find(state.source, env);
  if (repo) return repo;
  throw new TilthError(`The repo of session ${state.id} is no longer at ${state.source}.`, {
    hint: 'Move it back, or put a symbolic link to it there.',
  });
}

/** Tilth 0.2 recorded no base or target. The branch that is checked out now stands in for the one at its start. */
export async function ensureTarget(record: SessionRecord, repo: Repo): Promise<void> {
  if (record.state.base) return;
  const base = await repo.git(['merge-base', 'HEAD', headRef(record.state.branch)]).catch(() => null);
  const current = await repo.currentBranch();
  record.append({
    type: 'target_set',
    payload: { base, target: current === record.state.branch ? null : current },
  });
}
