// A pattern from a model can backtrack for ever, and the process is shared by every session. So all matching
// runs in a thread that can be ended.
import { once } from 'node:events';
import path from 'node:path';
import { Worker } from 'node:worker_threads';
import { messageOf } from '../../system/errors';
import { packageFile } from '../../system/package';
import { type ToolContext, ToolError } from './file-tool';

export interface Query {
  /** Keeps the files that match any of these. */
  globs: string[];
  /** If given, the result is the matching lines of those files, and not their names. */
  regex?: RegExp;
}

export interface SearchJob extends Query {
  root: string;
  files: string[];
}

export interface Found {
  lines: string[];
  /** How many files the globs kept. */
  files: number;
  /** The search stopped early, with enough to show. */
  more: boolean;
  /** The files that were searched although they are not UTF-8. */
  notUtf8: string[];
}

const TIMEOUT_MS = 20_000;
const HEAP_MEGABYTES = 256;

export async function search(query: Query, context: ToolContext, timeoutMs = TIMEOUT_MS): Promise<Found> {
  const job: SearchJob = { ...query, root: context.root, files: await context.listFiles() };
  const thread = new Worker(packageFile('dist/core/agent/tools/search-thread.js'), {
    workerData: job,
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MEGABYTES, maxYoungGenerationSizeMb: 8 },
  });
  const ended = new AbortController();
  const timer = setTimeout(() => ended.abort(), timeoutMs);
  try {
    const [found] = await once(thread, 'message', {
      signal: AbortSignal.any([context.signal, ended.signal]),
    });
    return found as Found;
  } catch (error) {
    context.signal.throwIfAborted();
    const cause = ended.signal.aborted
      ? `was stopped after ${timeoutMs / 1000} s`
      : `failed (${messageOf(error)})`;
    throw new ToolError(
      `The search ${cause}. Use a simpler pattern, without nested repeats, or fewer files.`,
    );
  } finally {
    clearTimeout(timer);
    await thread.on('error', () => {}).terminate();
  }
}

/** A glob as the worktree's list of files spells its paths. */
export function relativeGlob(root: string, glob: string): string {
  const relative = glob.startsWith(`${root}/`) ? glob.slice(root.length + 1) : glob === root ? '' : glob;
  if (path.isAbsolute(relative) || relative.split('/').includes('..')) {
    throw new ToolError(
      `${glob} leads outside the worktree. Give a pattern relative to its root, without "..".`,
    );
  }
  return path
    .normalize(relative)
    .replace(/^\.\/?$/, '**')
    .replace(/\/$/, '/**');
}
