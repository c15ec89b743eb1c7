import { z } from 'zod';
import { messageOf } from '../../store/errors';
import { type FileTool, ToolError } from './file-tool';
import { omittable } from './omittable';
import { relativeGlob, search } from './search';

const IGNORE_CASE = '(?i)';

const schema = z.object({
  pattern: z
    .string()
    .min(1)
    .describe(
      `A JavaScript regular expression, tried on each line. Start it with ${IGNORE_CASE} to ignore case.`,
    ),
  path_glob: omittable(z.string()).describe(
    'Where to search: a file, a folder, or a glob such as `*.py` or `src/**/*.ts`. Default: everywhere.',
  ),
});

export const grepTool: FileTool<z.infer<typeof schema>> = {
  name: 'grep',
  description:
    'Search the text of files, and list each matching line as path:line:text. ' +
    'Binary files and files that git ignores are left out.',
  schema,
  async run({ pattern, path_glob }, context) {
    const glob = relativeGlob(context.root, path_glob ?? '');
    const query = { globs: meaningsOf(glob), regex: compile(pattern) };
    const { lines, files, more } = await search(query, context);
    if (more) lines.push(`[Stopped after ${lines.length} matches. Narrow the pattern or path_glob.]`);
    if (lines.length > 0) return { text: context.keepOutput(lines.join('\n')) };
    if (files === 0) return { text: `No file matches ${glob}. Files that git ignores are left out.` };
    return { text: `No line matches in ${files} ${files === 1 ? 'file' : 'files'}.` };
  },
};

/** As in other search tools, a folder stands for all that is in it, and a bare name is found at any depth. */
function meaningsOf(glob: string): string[] {
  if (glob.startsWith('!')) return [glob];
  return [glob, `${glob}/**`, ...(glob.includes('/') ? [] : [`**/${glob}`])];
}

function compile(pattern: string): RegExp {
  // Either would otherwise be read as plain text, and quietly match nothing.
  if (/\[:[a-z]+:\]\]/.test(pattern))
    throw new ToolError('POSIX classes are not known. Use \\d, \\s, \\w or a range.');
  const flags = /\\[pPu]\{/.test(pattern) ? 'u' : '';
  try {
    return pattern.startsWith(IGNORE_CASE)
      ? new RegExp(pattern.slice(IGNORE_CASE.length), `${flags}i`)
      : new RegExp(pattern, flags);
  } catch (error) {
    throw new ToolError(
      `${messageOf(error)}. Put a backslash before any of ()[]{}*+?.|^$ that is plain text.`,
    );
  }
}
