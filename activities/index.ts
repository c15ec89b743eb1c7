import { Context } from '@temporalio/activity';
import { askWorker } from '../core/agent/ask';
import { compact } from '../core/agent/compaction';
import { review } from '../core/agent/roles/evaluator/review';
import { beginTask } from '../core/agent/roles/worker/begin';
import { runTool } from '../core/agent/run-tool';
import { checkSubmission } from '../core/session/checks/run-checks';
import { cleanseSession, moveTarget, updateCheckouts, writeNote } from '../core/session/landing/accept';
import { land } from '../core/session/landing/commit-task';
import { notify } from '../core/session/notify';
import { prepare } from '../core/session/prepare';
import { conclude } from '../core/session/proof/conclude';
import { renewProof } from '../core/session/proof/renew';
import type { FailureReason } from '../core/session/record/events';
import {
  sessionFacts,
  type SessionFacts,
  type SessionKey,
  type StepKey,
  taskFacts,
  type TaskFacts,
  totals,
  type Totals,
} from '../core/session/record/facts';
import { failTask, skipTask } from '../core/session/set-aside';
import { unlessSteered } from '../core/session/steering';
import type { JobWork, TaskWork } from '../core/session/step';
import { stopCause, stopSession } from '../core/session/stop';
import { setUpTask } from '../core/session/worktrees/setup';
import { inAttempt, runJobStep, runSessionStep, runTaskStep } from './guard';
import type { Sessions } from './sessions';
import { applySignal, type Signal } from './signals';

export interface StepResult {
  id: string;
  /** Null if the task or the session is gone. */
  task: TaskFacts | null;
  totals: Totals | null;
}

type TaskActivity = (key: StepKey) => Promise<StepResult>;

/** A step of `done` or `accept`. True if that is to go on. */
type JobActivity = (handle: string) => Promise<boolean>;

export interface Activities {
  /** Null once the session is archived or reset. */
  readRecord(session: string): Promise<SessionFacts | null>;
  applySignal(session: string, signal: Signal): Promise<void>;
  prepare(key: SessionKey): Promise<Totals | null>;
  conclude(key: SessionKey): Promise<void>;
  /** Stops for the reason that was asked for, else for the one that holds `task` up. */
  stop(key: SessionKey, task?: string): Promise<void>;
  notify(key: SessionKey): Promise<void>;

  beginTask: TaskActivity;
  setUp: TaskActivity;
  askWorker: TaskActivity;
  compact: TaskActivity;
  runTool: TaskActivity;
  runChecks: TaskActivity;
  review: TaskActivity;
  land: TaskActivity;
  skipTask: TaskActivity;
  failTask(key: StepKey, reason: FailureReason): Promise<StepResult>;

  renewProof: JobActivity;
  moveTarget: JobActivity;
  updateCheckouts: JobActivity;
  writeNote: JobActivity;
  cleanse: JobActivity;
}

const HEARTBEAT_MS = 5000;

/** Shows the server that the worker is alive for as long as `work` takes. */
export async function withHeartbeat<T>(work: Promise<T>): Promise<T> {
  const context = Context.current();
  const beating = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  return work.finally(() => clearInterval(beating));
}

export function createActivities(sessions: Sessions): Activities {
  const ofTask =
    (work: TaskWork): TaskActivity =>
    async (key) => {
      const session = sessions.open(key.session);
      if (session) await withHeartbeat(runTaskStep(session, key, work));
      if (!session || session.gone) return { id: key.task, task: null, totals: null };
      const task = session.state.tasks.get(key.task);
      return {
        id: key.task,
        task: task ? taskFacts(session.state, task) : null,
        totals: totals(session.state),
      };
    };
  const ofJob =
    (work: JobWork): JobActivity =>
    (handle) =>
      withHeartbeat(runJobStep(sessions, handle, work));

  return {
    async readRecord(id) {
      const session = sessions.open(id);
      return session && !session.gone ? sessionFacts(session.state) : null;
    },
    async applySignal(id, signal) {
      const session = sessions.open(id);
      if (session && !session.gone) await applySignal(session, signal);
    },
    async prepare(key) {
      const session = sessions.open(key.session);
      if (session) await withHeartbeat(runSessionStep(session, key, prepare));
      return session && !session.gone ? totals(session.state) : null;
    },
    async conclude(key) {
      const session = sessions.open(key.session);
      if (session) await withHeartbeat(runSessionStep(session, key, conclude));
    },
    async stop(key, task) {
      const session = sessions.open(key.session);
      if (session)
        await withHeartbeat(stopSession(session, () => stopCause(session.state, key.revision, task)));
    },
    async notify(key) {
      const session = sessions.open(key.session);
      if (session) await withHeartbeat(notify(session));
    },

    beginTask: ofTask(beginTask),
    setUp: ofTask(setUpTask),
    askWorker: ofTask(inAttempt(askWorker)),
    compact: ofTask(inAttempt(compact)),
    runTool: ofTask(inAttempt(runTool)),
    runChecks: ofTask(inAttempt(unlessSteered(checkSubmission))),
    review: ofTask(inAttempt(unlessSteered(review))),
    land: ofTask(inAttempt(land)),
    skipTask: ofTask(skipTask),
    failTask: (key, reason) => ofTask(inAttempt((step) => failTask(step, reason)))(key),

    renewProof: ofJob(renewProof),
    moveTarget: ofJob(moveTarget),
    updateCheckouts: ofJob(updateCheckouts),
    writeNote: ofJob(writeNote),
    cleanse: ofJob(cleanseSession),
  };
}
