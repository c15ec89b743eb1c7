import { Context } from '@temporalio/activity';
import type { FailureReason } from '../store/record/events';
import {
  type Position,
  type SessionFacts,
  sessionFacts,
  type TaskFacts,
  taskFacts,
  type Totals,
  totals,
} from '../store/record/facts';
import { cleanseSession, moveTarget, updateCheckouts, writeNote } from './landing/accept';
import { renewProof } from './landing/done';
import { type ErrandWork, runErrandStep } from './landing/errand';
import type { Sessions } from './live/sessions';
import { applySignal, type Signal } from './signals';
import { askWorker } from './steps/ask';
import { beginTask } from './steps/begin';
import { checkClaim } from './steps/check';
import { compact } from './steps/compact';
import { conclude } from './steps/conclude';
import { land } from './steps/land';
import { notify } from './steps/notify';
import { prepare } from './steps/prepare';
import { review } from './steps/review';
import { failTask, skipTask } from './steps/set-aside';
import { unlessSteered } from './steps/steering';
import { inAttempt, runSessionStep, runTaskStep, type TaskWork } from './steps/step';
import { stopCause, stopSession } from './steps/stop';
import { runTool } from './steps/tool';
import { setUpTask } from './workspace/setup';

/** A decision holds for the revision of the record that it was made on. */
export interface SessionKey {
  session: string;
  revision: number;
}

export interface StepKey extends SessionKey, Position {
  task: string;
}

export interface StepResult {
  id: string;
  /** Null if the task or the session is gone. */
  task: TaskFacts | null;
  totals: Totals | null;
}

type TaskActivity = (key: StepKey) => Promise<StepResult>;

/** A step of `done` or `accept`. True if that is to go on. */
type ErrandActivity = (handle: string) => Promise<boolean>;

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

  renewProof: ErrandActivity;
  moveTarget: ErrandActivity;
  updateCheckouts: ErrandActivity;
  writeNote: ErrandActivity;
  cleanse: ErrandActivity;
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
  const ofErrand =
    (work: ErrandWork): ErrandActivity =>
    (handle) =>
      withHeartbeat(runErrandStep(sessions, handle, work));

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
    runChecks: ofTask(inAttempt(unlessSteered(checkClaim))),
    review: ofTask(inAttempt(unlessSteered(review))),
    land: ofTask(inAttempt(land)),
    skipTask: ofTask(skipTask),
    failTask: (key, reason) => ofTask(inAttempt((step) => failTask(step, reason)))(key),

    renewProof: ofErrand(renewProof),
    moveTarget: ofErrand(moveTarget),
    updateCheckouts: ofErrand(updateCheckouts),
    writeNote: ofErrand(writeNote),
    cleanse: ofErrand(cleanseSession),
  };
}
