// Running a shell command for a session: the worker's, a setup step or a check.
import fs from 'node:fs';
import path from 'node:path';
import { excerptFile } from '../sandbox/excerpt';
import { type CommandOutcome, type Confinement, endLeftovers } from '../sandbox/run-command';
import { digest } from '../text/digest';
import { duration } from '../text/format';
import type { LiveSession } from './live-session';
import type { SessionStep } from './step';

export interface SessionCommand {
  command: string;
  timeoutSeconds: number;
  worktree: string;
  task: string | null;
  /** The name of its output. */
  output: string;
}

/** The name of a step's output, as a file and for `read_file`. */
export const outputName = (step: string): string => step.replace(/[^\w.-]|_/g, '.');

async function confinementFor(session: LiveSession): Promise<Confinement> {
  const { home } = session.deps;
  const { commonDir, root } = await session.repo();
  return {
    hidden: [home.dir, path.dirname(session.paths.dir), session.launch.envFile],
    checkout: root,
    gitCommonDir: commonDir,
    cacheDir: path.join(home.dir, 'cache', digest(commonDir, 12)),
    network: session.project.network,
    forward: session.project.forward,
  };
}

export async function runInWorktree(
  { session, signal }: SessionStep,
  spec: SessionCommand,
): Promise<CommandOutcome> {
  const { paths, state } = session;
  fs.mkdirSync(paths.outputs, { recursive: true });
  const outcome = await session.deps.runCommand(
    {
      command: spec.command,
      timeoutSeconds: spec.timeoutSeconds,
      task: spec.task,
      cwd: paths.worktree(spec.worktree),
      outputFile: paths.output(spec.output),
      tempDir: paths.temp(spec.task ?? 'session'),
      env: session.launch.env,
      allowEnv: session.project.env,
      secrets: session.secrets,
      confinement: state.terms.limits.sandbox ? await confinementFor(session) : null,
    },
    signal,
  );
  const { denials } = outcome;
  if (denials.length > 0)
    session.append({ type: 'sandbox_denial', payload: { step: spec.output, task_id: spec.task, denials } });
  return outcome;
}

/** How a command ended, as a sentence. */
export function describeEnd({ ended, exitCode, durationMs, denials }: CommandOutcome): string {
  const how = {
    exit: `Exit code ${exitCode}.`,
    timeout: `Timed out after ${duration(durationMs)}.`,
    aborted: 'Interrupted.',
  };
  return [how[ended], ...denials].join(' ');
}

const swept = new WeakMap<LiveSession, Promise<unknown>>();

/** Ends what a dead worker's commands left running. Once is enough, and it precedes any command of this worker. */
export function endStrayCommands(session: LiveSession): Promise<unknown> {
  const { tasks, worktrees } = session.state;
  const sweep = (): Promise<unknown> => {
    const calls = [...tasks.values()]
      .map(({ attempt }) => attempt?.conversation.openCall?.step)
      .map((step) => step && outputName(step));
    const ours = [...worktrees.values()].flatMap(({ setupOpen, pinned }) => [
      setupOpen?.output,
      pinned?.output,
    ]);
    const open = [...calls, ...ours].filter((name): name is string => !!name);
    return Promise.all(open.map((name) => endLeftovers(session.paths.output(name))));
  };
  const done = swept.get(session) ?? sweep();
  swept.set(session, done);
  return done.catch((error: unknown) => {
    swept.delete(session);
    throw error;
  });
}

/** A kept output as a model is shown it: whole, or its head and tail with the way to read the rest. */
export function outputExcerpt({ paths }: LiveSession, name: string, maxBytes?: number): string {
  return excerptFile(paths.output(name), `output:${name}`, maxBytes);
}
