// What Tilth 0.2 did not record, found in the repo and the settings when a command first needs it.
import { headRef } from '../../git/refs';
import type { Repo } from '../../git/repo';
import { resolveSettings } from '../../inputs/settings/load-settings';
import type { Env } from '../../system/home';
import { planEvent, rereadPlan } from '../plan';
import type { RunTerms } from '../record/events';
import type { SessionRecord } from '../record/session-record';
import type { SessionState } from '../record/state';
import { isPlaceholder } from '../source';

/** Finds where the branch was made, unless it has since been rebased onto or merged with newer commits of HEAD. */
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

/** Picks the branch that is checked out now, if the session could have begun on it, else the only one that it could. */
async function likelyTarget(repo: Repo, base: string): Promise<string | null> {
  const listed = await repo.git(['branch', '--format=%(refname:lstrip=2)', '--contains', base]);
  const candidates = listed.split('\n').filter((name) => /^(?!session\/)\S+$/.test(name));
  const current = await repo.currentBranch();
  return candidates.find((name) => name === current || candidates.length === 1) ?? null;
}

/** Records the commit that the session began on and the branch that it is to land on, unless they are known. */
export async function ensureTarget(record: SessionRecord, repo: Repo): Promise<void> {
  if (record.state.base) return;
  const base = await forkPoint(repo, record.state.branch);
  if (base) record.append({ type: 'target_set', payload: { base, target: await likelyTarget(repo, base) } });
}

/** Tilth 0.2 recorded only the tasks that it had begun. */
export function ensurePlan(record: SessionRecord): void {
  const { state } = record;
  if (!state.plan) record.append(planEvent(state, rereadPlan(state)));
}

/** Tilth 0.2 had no sandbox, so a session that we have never run takes this shell's setting. */
export function firstTerms({ plan, terms }: SessionState, env: Env): RunTerms | undefined {
  if (plan) return undefined;
  const limits = { ...terms.limits, sandbox: resolveSettings(env).values.sandbox !== false };
  return { ...terms, limits, configured: limits };
}

/** Tilth 0.2 made its FAILED commits with `git commit`, so the branch's reflog has them. */
export async function unrecordedPlaceholders(repo: Repo, branch: string): Promise<string[]> {
  const reflog = await repo.git(['reflog', 'show', '--format=%H %gs', headRef(branch), '--']);
  const commits = [...reflog.matchAll(/^(\w+) commit: (.*)$/gm)];
  return commits.flatMap(([, commit = '', subject = '']) => (isPlaceholder(subject) ? commit : []));
}
