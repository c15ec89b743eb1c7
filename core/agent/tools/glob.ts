import path from 'node:path';
import vm from 'node:vm';
import picomatch from 'picomatch';
import { z } from 'zod';
import { messageOf } from '../../system/errors';
import { type FileTool, type ToolContext, ToolError } from './file-tool';

const MAX_NAMES = 10_000;
/** A model's glob can backtrack for ever, and matching it holds up the thread that every session shares. */
const MATCH_TIMEOUT_MS = 1000;

const schema = z.object({
  pattern: z
    .string()
    .min(1)
    .describe(
      'A glob from the root of the worktree, such as `src/**/*.{ts,tsx}`. Only `**` crosses folders.',
    ),
});

export const globTool: FileTool<z.infer<typeof schema>> = {
  name: 'glob',
  description: 'List the files whose paths match a pattern, sorted. Files that git ignores are left out.',
  schema,
  async run({ pattern }, context) {
    const names = await filesMatching([relativeGlob(context.root, pattern)], context);
    if (names.length === 0) {
      const advice = pattern.includes('**') ? '' : ' Use `**/` to look in every folder.';
      return { text: noFileMatches(pattern) + advice };
    }
    const lines = names.slice(0, MAX_NAMES);
    if (names.length > MAX_NAMES)
      lines.push(`[Stopped after ${MAX_NAMES} of ${names.length} files. Narrow the pattern.]`);
    return { text: context.keepOutput(lines.join('\n')) };
  },
};

export function noFileMatches(glob: string): string {
  return `No file matches ${glob}. Files that git ignores are left out.`;
}

/** Returns the worktree's files that match any of `globs`, sorted. */
export async function filesMatching(globs: string[], context: ToolContext): Promise<string[]> {
  const names = await context.listFiles();
  const match = (): string[] => {
    const isMatch = picomatch(globs, { dot: true, flags: 's' });
    return names.filter((name) => isMatch(name)).sort();
  };
  try {
    return vm.runInNewContext('match()', { match }, { timeout: MATCH_TIMEOUT_MS }) as string[];
  } catch (error) {
    throw new ToolError(`The glob could not be matched (${messageOf(error)}). Use a simpler one.`);
  }
}

/** Rewrites a glob to start at the worktree's root, as the paths in the list of files do. */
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
