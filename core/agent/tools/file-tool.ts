import type { z } from 'zod';
import type { Worktree } from '../../git/worktree';
import type { ToolName } from '../../session/record/position';
import type { Secret } from '../../text/api-keys';

export interface ToolContext {
  /** The worktree, as a real path. */
  root: string;
  /** Holds `<name>.log` for each long output, which `read_file` pages as `output:<name>`. */
  outputsDir: string;
  /** The worktree's unignored files, relative to it. */
  listFiles(): Promise<string[]>;
  git: Worktree['git'];
  /** The text itself or, if it is long, its head and tail with the name that pages the rest. */
  keepOutput(text: string): string;
  /** The keys that are masked in what the model is shown. */
  secrets: Secret[];
  signal: AbortSignal;
}

export interface ToolOutput {
  text: string;
  /** A tool never writes. It says what to write, so that the caller can do that exactly once. */
  write?: {
    /** Absolute, with symlinks resolved. */
    file: string;
    bytes: Buffer;
    /** The mode to keep, or null for a new file. */
    mode: number | null;
  };
}

export interface FileTool<Args = unknown> {
  name: ToolName;
  description: string;
  schema: z.ZodType<Args>;
  run(args: Args, context: ToolContext): Promise<ToolOutput>;
}

/** Its message goes back to the model as the tool's result, so it says what to try next. */
export class ToolError extends Error {}
