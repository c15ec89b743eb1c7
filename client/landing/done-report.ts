// A run of `done`, as `done` and `progress` give it.
import type { CheckResult, Proof } from '../../core/session/record/events';
import type { SessionRecord } from '../../core/session/record/session-record';
import { type DoneJob, WORKSPACE } from '../../core/session/record/state';
import { type Status, statusOf } from '../../core/session/status';
import { duration, oneLine, shortSha } from '../../core/text/format';
import type { Context } from '../command';
import { proofLines } from '../report';
import { styled, type Terminal } from '../terminal';
import { isAtWork } from './job';

export interface DoneReport extends Pick<Status, 'id' | 'proof' | 'proof_detail' | 'next'> {
  handle: string;
  state: 'running' | 'stopped' | 'passed' | 'failed';
  /** Why it stopped without finishing. */
  detail: string | null;
  commit: string | null;
  checks: (Omit<CheckResult, 'fingerprint' | 'output'> & { transcript: string })[];
  /** The transcript of the check or setup step that is running. */
  running: string | null;
  unreviewed: Proof['unreviewed'];
}

export function printCheck(out: Terminal, { paths }: SessionRecord, check: CheckResult): void {
  const { name, passed, reused, outcome, duration_ms, output } = check;
  const how = reused ? 'passed before, on the same inputs' : passed ? duration(duration_ms) : outcome;
  out.say('  ', passed ? styled('green', '✓') : styled('red', '✗'), ` ${oneLine(name, 100)} · ${how}`);
  out.say(styled('dim', `    ${paths.output(output)}`));
}

function stateOf(context: Context, job: DoneJob): DoneReport['state'] {
  if (job.proof) return job.checks.every(({ passed }) => passed) ? 'passed' : 'failed';
  return isAtWork(context, job) ? 'running' : 'stopped';
}

async function describe(context: Context, record: SessionRecord, job: DoneJob): Promise<DoneReport> {
  const { id, paths } = record;
  const { handle, failure } = job;
  const state = stateOf(context, job);
  const { proof, proof_detail, next } = await statusOf(record, context.home, context.env);
  const workspace = record.state.worktrees.get(WORKSPACE);
  const running = state === 'running' && (workspace?.pinned ?? workspace?.setupOpen)?.output;
  return {
    handle,
    id,
    state,
    detail: state === 'stopped' ? (failure?.detail ?? 'No worker is running it.') : null,
    commit: job.proof?.commit ?? null,
    checks: job.checks.map(({ name, run, passed, reused, outcome, duration_ms, output }) => {
      return { name, run, passed, reused, outcome, duration_ms, transcript: paths.output(output) };
    }),
    running: running ? paths.output(running) : null,
    unreviewed: job.proof?.unreviewed ?? [],
    proof,
    proof_detail,
    next: state === 'running' ? `tilth progress ${handle}` : (failure?.next ?? next),
  };
}

/** Prints what follows the list of checks, and gives the whole for `--json`. */
export async function reportDone(context: Context, record: SessionRecord, job: DoneJob): Promise<DoneReport> {
  const { out } = context;
  const report = await describe(context, record, job);
  const { state, detail, commit, running, next } = report;
  const headline = {
    running: styled('cyan', running ? `Running. The output so far is in ${running}` : 'Running.'),
    stopped: styled('yellow', 'It stopped without finishing.'),
    passed: styled('green', `No check failed on ${shortSha(commit ?? '')}.`),
    failed: styled('red', `Checks failed on ${shortSha(commit ?? '')}.`),
  };
  out.say(headline[state]);
  for (const line of detail?.split('\n') ?? []) out.say(`  ${line}`);
  const proof = job.proof ? proofLines(report, record.state) : [];
  out.table(
    [
      ...proof.map((line, at) => [at === 0 ? 'Proof' : '', line]),
      ...(next ? [['Next', styled('cyan', next)]] : []),
    ],
    '  ',
  );
  return report;
}
