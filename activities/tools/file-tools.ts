// Gives the file tools their effect, exactly once: a write is announced in the record, then made in one rename.
import fs from 'node:fs';
import path from 'node:path';
import { digest } from '../../store/digest';
import type { Worktree } from '../../store/git/worktree';
import { masked } from '../../store/keys';
import type { Call } from '../../store/record/events';
import type { LiveSession } from '../live/live-session';
import { outputExcerpt, outputName } from '../workspace/commands';
import { editFileTool } from './edit-file';
import { type FileTool, type ToolContext, ToolError, type ToolOutput } from './file-tool';
import { globTool } from './glob';
import { grepTool } from './grep';
import { readFileTool } from './read-file';
import { answered, called, type CallStep, refuse, type Tool } from './tool';
import { writeFileTool } from './write-file';

const PLAIN_TOOLS: FileTool[] = [readFileTool, writeFileTool, editFileTool, globTool, grepTool];

function contextOf(session: LiveSession, worktree: Worktree, key: string, signal: AbortSignal): ToolContext {
  const { paths } = session;
  return {
    root: worktree.dir,
    outputsDir: paths.outputs,
    signal,
    listFiles: () => worktree.listFiles(),
    keepOutput(text) {
      fs.mkdirSync(paths.outputs, { recursive: true });
      fs.writeFileSync(paths.output(outputName(key)), masked(text, session.secrets));
      return outputExcerpt(session, outputName(key));
    },
  };
}

/** Staged outside the worktree, so that a kill leaves nothing there to be committed. */
function put(
  session: LiveSession,
  lane: string,
  { file, bytes, mode }: NonNullable<ToolOutput['write']>,
): void {
  const staged = session.paths.file(`${lane}.staged`);
  fs.rmSync(staged, { force: true });
  fs.writeFileSync(staged, bytes, { flush: true });
  if (mode !== null) fs.chmodSync(staged, mode);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.renameSync(staged, file);
}

function holds(file: string, expected: string): boolean {
  return (
    fs.lstatSync(file, { throwIfNoEntry: false })?.isFile() === true &&
    digest(fs.readFileSync(file)) === expected
  );
}

async function perform(tool: FileTool, args: unknown, step: CallStep): Promise<void> {
  const { session, attempt, worktree, work, signal } = step;
  const announced = attempt.openCall?.writes;
  if (announced && holds(path.join(worktree.dir, announced.file), announced.digest)) {
    return session.append(answered(step, announced.result));
  }
  try {
    const { text, write } = await tool.run(args, contextOf(session, worktree, step.key, signal));
    if (!write) return session.append(called(step), answered(step, text));
    session.append(
      called(step, {
        file: path.relative(worktree.dir, write.file),
        digest: digest(write.bytes),
        result: text,
      }),
    );
    put(session, work.worktree, write);
    session.append(answered(step, text));
  } catch (error) {
    // A read that was cut is simply made again.
    if (signal.aborted) return;
    if (!(error instanceof ToolError)) throw error;
    refuse(step, error.message);
  }
}

export const FILE_TOOLS: Tool[] = PLAIN_TOOLS.map((tool) => ({
  ...tool,
  perform: (args, step) => perform(tool, args, step),
}));

/** Makes a recorded write again, in a worktree that is being rebuilt. */
export async function redoEdit(
  session: LiveSession,
  lane: string,
  worktree: Worktree,
  call: Call,
): Promise<void> {
  const tool = PLAIN_TOOLS.find(({ name }) => name === call.name);
  const context = contextOf(session, worktree, lane, new AbortController().signal);
  try {
    const output = await tool?.run(tool.schema.parse(call.args), context);
    if (output?.write) put(session, lane, output.write);
  } catch (error) {
    // The file was an ignored one, which no snapshot holds.
    if (!(error instanceof ToolError)) throw error;
  }
}
