// Binds each step of `core/` to an activity.
import { Context } from '@temporalio/activity';
import { compact } from '../core/agent/compaction';
import { askModel, runTool } from '../core/agent/loop';
import { review } from '../core/agent/roles/evaluator/review';
import { beginTask } from '../core/agent/roles/worker/begin';
import { checkSubmission } from '../core/session/checks/run-checks';
import { cleanseSession, moveTarget, updateCheckouts, writeNote } from '../core/session/landing/accept';
import { land } from '../core/session/landing/commit-task';
import type { LiveSession } from '../core/session/live-session';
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
import type { SessionState } from '../core/session/record/state';
import { failTask, skipTask } from '../core/session/set-aside';
import type { JobWork, TaskWork } from '../core/session/step';
import { notify, stopCause, stopSession } from '../core/session/stop';
import { setUpTask } from '../core/session/worktrees/setup';
import { inAttempt, inConversation, runJobStep, runSessionStep, runTaskStep } from './guard';
import type { Sessions } from './sessions';
import { applySignal, type Signal } from './signals';

export interface StepResult {
  /** Both are null if the session is gone. The task alone is null if the plan no longer has it. */
  task: TaskFacts | null;
  totals: Totals | null;
}

type TaskActivity = (key: StepKey) => Promise<StepResult>;

/** A step of `done` or `accept`, which returns whether that job is to go on. */
type JobActivity = (handle: string) => Promise<boolean>;

export interface Activities {
  /** Returns null once the session is archived or reset. */
  readRecord(session: string): Promise<SessionFacts | null>;
  applySignal(session: string, signal: Signal): Promise<unknown>;
  prepare(key: SessionKey): Promise<Totals | null>;
  conclude(key: SessionKey): Promise<unknown>;
  /** Stops for the reason that was asked for, or else for the one that holds `task` up. */
  stop(key: SessionKey, task?: string): Promise<unknown>;
  notify(key: SessionKey): Promise<unknown>;

  beginTask: TaskActivity;
  setUp: TaskActivity;
  askModel: TaskActivity;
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
function withHeartbeat<T>(work: Promise<T>): Promise<T> {
  const context = Context.current();
  const beating = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  return work.finally(() => clearInterval(beating));
}

export function createActivities(sessions: Sessions): Activities {
  /** Does `work` if the session is there, and gives its state afterwards, or null if it is gone by then. */
  async function onSession(
    id: string,
    work?: (session: LiveSession) => Promise<void>,
  ): Promise<SessionState | null> {
    const session = sessions.open(id);
    if (session && !session.gone && work) await withHeartbeat(work(session));
    return session && !session.gone ? session.state : null;
  }
  const ofSession = async (
    id: string,
    work: (session: LiveSession) => Promise<void>,
  ): Promise<Totals | null> => {
    const state = await onSession(id, work);
    return state && totals(state);
  };
  const ofTask =
    (work: TaskWork): TaskActivity =>
    async (key) => {
      const state = await onSession(key.session, (session) => runTaskStep(session, key, work));
      const task = state?.tasks.get(key.task);
      return { task: state && task ? taskFacts(state, task) : null, totals: state && totals(state) };
    };
  const ofJob =
    (work: JobWork): JobActivity =>
    (handle) =>
      withHeartbeat(runJobStep(sessions, handle, work));

  return {
    readRecord: (id) => onSession(id).then((state) => state && sessionFacts(state)),
    applySignal: (id, signal) => ofSession(id, (session) => applySignal(session, signal)),
    prepare: (key) => ofSession(key.session, (session) => runSessionStep(session, key, prepare)),
    conclude: (key) => ofSession(key.session, (session) => runSessionStep(session, key, conclude)),
    stop: (key, task) =>
      ofSession(key.session, (session) =>
        stopSession(session, () => stopCause(session.state, key.revision, task)),
      ),
    notify: (key) => ofSession(key.session, notify),

    beginTask: ofTask(beginTask),
    setUp: ofTask(setUpTask),
    askModel: ofTask(inConversation(askModel)),
    compact: ofTask(inConversation(compact)),
    runTool: ofTask(inConversation(runTool)),
    runChecks: ofTask(inAttempt(checkSubmission)),
    review: ofTask(inAttempt(review)),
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
