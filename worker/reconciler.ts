import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { jobAt } from '../activities/guard';
import type { Sessions } from '../activities/sessions';
import { launchedAt, launchedIds, removeLaunch } from '../core/session/launch';
import type { LiveSession } from '../core/session/live-session';
import { forgetLaunch } from '../core/session/notify';
import { isSessionId } from '../core/session/record/catalog';
import { parseHandle } from '../core/session/record/jobs';
import { shouldRun } from '../core/session/record/state';
import { messageOf } from '../core/system/errors';
import { wake } from './dispatch';
import { describe, isInHand, isOfThisBuild, replace, unstick } from './rejoin';

const ROUND_MS = 1000;
/** A session that should run and has had no step for this long has lost one to the server. */
const STALLED_MS = 3000;
/** Temporal tells no step that its workflow was terminated, and a command can last half an hour. */
const ASK_AFTER_WORKFLOW_ROUNDS = 5;
/** The CLI writes a launch just before its record. */
const ORPHAN_AFTER_MS = 60_000;

/** Sees to it that each of the home's sessions and jobs has a workflow, and that none waits for a worker or server that died. */
export class Reconciler {
  /** When each launch was written, as of the last look at it. */
  private readonly seen = new Map<string, number>();
  private readonly nudgedAt = new WeakMap<LiveSession, number>();
  /** A workflow task that began before this will never finish. */
  private since = 0;
  private rounds = 0;

  constructor(
    private readonly client: Client,
    private readonly sessions: Sessions,
  ) {}

  /** Call when the worker starts, before it polls, and again when the server has restarted. */
  async takeUpAll(): Promise<void> {
    this.since = Date.now();
    const ids = launchedIds(this.sessions.deps.home);
    await Promise.all([
      ...ids.filter(isSessionId).map((id) => this.attempt(id, () => this.takeUp(id))),
      ...ids.filter(parseHandle).map((id) => this.attempt(id, () => this.takeUpJob(id, 0))),
    ]);
  }

  keepWatch(): void {
    setInterval(() => this.round(), ROUND_MS).unref();
  }

  private round(): void {
    const ids = launchedIds(this.sessions.deps.home);
    for (const id of ids.filter(isSessionId)) void this.attempt(id, () => this.look(id));
    for (const id of ids.filter(parseHandle)) void this.attempt(id, () => this.takeUpJob(id, STALLED_MS));
    const asks = ++this.rounds % ASK_AFTER_WORKFLOW_ROUNDS === 0;
    for (const session of this.sessions.all.filter(({ gone, state }) => !gone && shouldRun(state))) {
      const { id } = session;
      if (this.quietMs(session) >= STALLED_MS) {
        this.nudgedAt.set(session, performance.now());
        void this.attempt(id, () => this.nudge(id));
      } else if (asks) {
        // A server that is down has been reported by others.
        describe(this.client, id)
          .then((workflow) => this.haltIfTerminated(session, workflow))
          .catch(() => undefined);
      }
    }
  }

  private quietMs(session: LiveSession): number {
    return Math.min(session.registry.idleMs, performance.now() - (this.nudgedAt.get(session) ?? 0));
  }

  /** A worker that is merely behind with its workflow tasks would only fall further behind. */
  private async nudge(id: string): Promise<void> {
    const workflow = await describe(this.client, id);
    if (!workflow || !isInHand(workflow, this.since)) await this.takeUp(id);
  }

  /** Opens a session whose launch is new, in case its CLI died before it told Temporal. */
  private async look(id: string): Promise<void> {
    const { home } = this.sessions.deps;
    const at = launchedAt(home, id);
    if (this.seen.get(id) === at) return;
    this.seen.set(id, at);
    const session = this.sessions.open(id);
    if (session ? !session.state.archived : this.sessions.isDamaged(id)) return;
    if (session || Date.now() - at > ORPHAN_AFTER_MS) removeLaunch(home, id);
    else this.seen.delete(id);
  }

  private async takeUp(id: string): Promise<void> {
    const { client, sessions } = this;
    const session = sessions.open(id);
    if (!session || session.gone) return;
    const { state } = session;
    const workflow = await describe(client, id);
    if (state.stop?.reason === 'all_done' && state.notified) {
      if (workflow?.status.name === 'RUNNING') await this.rejoin(id, workflow);
      // Not awaited: a resume holds the launch's lock until this worker is ready.
      return void this.attempt(id, () => forgetLaunch(session));
    }
    if (!this.haltIfTerminated(session, workflow)) await this.rejoin(id, workflow);
  }

  /** Not if an upgrade did it, or the user has resumed since. */
  private haltIfTerminated(session: LiveSession, workflow: WorkflowExecutionDescription | null): boolean {
    const isTerminated =
      workflow?.status.name === 'TERMINATED' &&
      isOfThisBuild(workflow) &&
      Number(workflow.closeTime) > launchedAt(this.sessions.deps.home, session.id);
    if (isTerminated) session.halt({ reason: 'interrupted', detail: 'Its workflow was terminated.' });
    return isTerminated;
  }

  /** Its launch is written after the record has it, so one that is not open there has ended. */
  private async takeUpJob(handle: string, afterQuietMs: number): Promise<void> {
    const session = jobAt(this.sessions, handle)?.session;
    if (!session) return removeLaunch(this.sessions.deps.home, handle);
    if (this.quietMs(session) < afterQuietMs) return;
    this.nudgedAt.set(session, performance.now());
    await this.rejoin(handle, await describe(this.client, handle));
  }

  private async rejoin(id: string, workflow: WorkflowExecutionDescription | null): Promise<void> {
    const { client } = this;
    const start = (): Promise<void> => wake(client, this.sessions.deps.home, id);
    if (workflow?.status.name !== 'RUNNING') return start();
    if (!isOfThisBuild(workflow)) return replace(client, workflow, start);
    await this.attempt(id, () => unstick(client, workflow, this.since));
    await start();
  }

  /** Whatever fails here, the next round or Temporal's own timeouts make up for. */
  private async attempt(id: string, work: () => Promise<unknown>): Promise<void> {
    await work().catch((error: unknown) =>
      this.sessions.deps.log('take_up_failed', { session: id, error: messageOf(error) }),
    );
  }
}
