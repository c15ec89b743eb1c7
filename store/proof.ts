// What Proof covers, and whether it still holds.
import { digest } from './digest';
import { messageOf } from './errors';
import { type Check, DEFAULT_CHECK_TIMEOUT_SECONDS, type Project, type Task } from './feature/model';
import { listed } from './format';
import type { Repo } from './git/repo';
import { Worktree } from './git/worktree';
import type { Plan, Proof } from './record/events';
import type { SessionRecord } from './record/session-record';
import type { SessionState } from './record/state';
import { headRef, isPlaceholder } from './source';

/** The project's checks, then those of the tasks, each command once. */
export function checksFor(project: Project, tasks: Task[]): Check[] {
  const own = new Set(tasks.flatMap((task) => task.checks));
  for (const { run } of project.checks) own.delete(run);
  const asCheck = (run: string): Check => ({
    name: run,
    run,
    inputs: null,
    timeoutSeconds: DEFAULT_CHECK_TIMEOUT_SECONDS,
  });
  return [...project.checks, ...[...own].map(asCheck)];
}

/** A later task can break what an earlier one's checks showed, so Proof runs those of every done task. */
export function proofChecks(state: SessionState, { project, feature }: Plan): Check[] {
  return checksFor(
    project,
    feature.tasks.filter(({ id }) => state.tasks.get(id)?.status === 'done'),
  );
}

export function checksDigest(checks: Check[]): string {
  return digest(JSON.stringify(checks.map(({ run, inputs }) => [run, inputs])));
}

export type Standing =
  | { proof: 'current' }
  /** `renew` is the command that goes on from here. */
  | { proof: 'none' | 'stale'; why: string; renew: string };

async function flawIn(
  record: SessionRecord,
  proof: Proof,
  repo: Repo,
): Promise<{ why: string; renew: string } | null> {
  const { state, id } = record;
  const [done, update] = [`tilth done ${id}`, `tilth update ${id}`];
  const [tip, targetTip, edits] = await Promise.all([
    repo.resolve(headRef(state.branch)),
    state.target ? repo.resolve(headRef(state.target)) : null,
    Worktree.open(repo, record.paths.worktree())?.edits() ?? [],
  ]);
  if (!tip)
    return { why: `the branch ${state.branch} is gone`, renew: `git branch ${state.branch} ${proof.commit}` };
  const commits = state.base ? await repo.log(state.base, tip) : [];
  const placeholder = commits.find(({ subject }) => isPlaceholder(subject));
  if (placeholder) return { why: `the branch holds "${placeholder.subject}"`, renew: `tilth resume ${id}` };
  if (edits.length > 0) {
    return { why: `the worktree has edits to commit or undo first (${listed(edits, 3)})`, renew: done };
  }
  if (targetTip && !(await repo.isAncestor(targetTip, tip))) {
    return { why: `${state.target} has commits that the session lacks`, renew: update };
  }
  if (tip !== proof.commit) return { why: 'the branch has changed since it was proven', renew: done };
  if (targetTip !== proof.target_tip)
    return { why: `${state.target} has changed since it was proven`, renew: done };
  try {
    // Loaded here, since the parsers are heavy and most callers never come this far.
    const { rereadPlan } = await import('./plan');
    const configured = checksDigest(proofChecks(state, rereadPlan(state)));
    if (configured !== proof.checks_digest)
      return { why: 'the checks have changed since they ran', renew: done };
  } catch (error) {
    return { why: `the checks cannot be read (${messageOf(error)})`, renew: done };
  }
  const failed = proof.checks.filter((check) => !check.passed).map((check) => check.name);
  return failed.length > 0 ? { why: `these checks failed: ${listed(failed)}`, renew: done } : null;
}

export async function proofStanding(record: SessionRecord, repo: Repo | null): Promise<Standing> {
  const { proof, archived } = record.state;
  if (!proof) return { proof: 'none', why: 'nothing has been proven yet', renew: `tilth done ${record.id}` };
  if (archived) return { proof: 'stale', why: 'the session is archived', renew: 'tilth recover' };
  if (!repo)
    return {
      proof: 'stale',
      why: `the repo is no longer at ${record.state.source}`,
      renew: `tilth info ${record.id}`,
    };
  const flaw = await flawIn(record, proof, repo);
  return flaw ? { proof: 'stale', ...flaw } : { proof: 'current' };
}
