// The repo that a session came from.
import { headRef } from '../git/refs';
import { Repo } from '../git/repo';
import { TilthError } from '../system/errors';
import type { Env } from '../system/home';
import type { SessionRecord } from './record/session-record';
import type { SessionState } from './record/state';

/** Whether a commit holds the unreviewed work of a failed task. */
export const isPlaceholder = (subject: string): boolean => /^T-\d+: FAILED \(\w+\): /.test(subject);

export async function openSource(state: SessionState, env: Env): Promise<Repo> {
  const repo = await Repo.find(state.source, env);
  if (repo) return repo;
  throw new TilthError(`The repo of session ${state.id} is no longer at ${state.source}.`, {
    hint: 'Move it back, or put a symbolic link to it there.',
  });
}

/** Where the branch was made, unless it has since been rebased onto or merged with newer commits of HEAD. */
export async function forkPoint(repo: Repo, branch: string): Promise<string | null> {
  const tip = await repo.resolve(headRef(branch));
  if (!tip) return null;
  const shared = await repo.git(['merge-base', 'HEAD', tip]).catch(() => null);
  const reflog = await repo.git(['reflog', 'show', '--format=%H %gs', headRef(branch), '--']);
  const start = /^(\w+) branch: Created from/m.exec(reflog)?.[1];
  if (!start || !(await repo.isAncestor(start, tip))) return shared;
  // HEAD may have the session's own commits, as when its branch is checked out or was merged.
  const between = shared ? await repo.log(start, shared) : [];
  return between.length > 0 && !between.some(({ subject }) => /^T-\d+: /.test(subject)) ? shared : start;
}

/** The branch that is checked out now, if the session could have begun on it, else the only one that it could. */
async function likelyTarget(repo: Repo, base: string): Promise<string | null> {
  const listed = await repo.git(['branch', '--format=%(refname:lstrip=2)', '--contains', base]);
  const candidates = listed.split('\n').filter((name) => /^(?!session\/)\S+$/.test(name));
  const current = await repo.currentBranch();
  return candidates.find((name) => name === current || candidates.length === 1) ?? null;
}

/** Tilth 0.2 recorded neither the commit that a session began on nor the branch that it is to land on. */
export async function ensureTarget(record: SessionRecord, repo: Repo): Promise<void> {
  if (record.state.base) return;
  const base = await forkPoint(repo, record.state.branch);
  if (base) record.append({ type: 'target_set', payload: { base, target: await likelyTarget(repo, base) } });
}
