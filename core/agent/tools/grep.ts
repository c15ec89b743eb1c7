import { isAscii } from 'node:buffer';
import { z } from 'zod';
import { messageOf } from '../../system/errors';
import { listed } from '../../text/format';
import { type FileTool, ToolError } from './file-tool';
import { relativeGlob, search } from './search';
import { omittable } from './tool';

const IGNORE_CASE = '(?i)';
const FILES_LISTED = 10;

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
    const { lines, files, more, notUtf8 } = await search(query, context);
    if (files === 0) return { text: `No file matches ${glob}. Files that git ignores are left out.` };
    const encodingMatters = !isAscii(Buffer.from(pattern)) || lines.some((line) => line.includes('\uFFFD'));
    if (more) lines.push(`[Stopped after ${lines.length} matches. Narrow the pattern or path_glob.]`);
    if (lines.length === 0) lines.push(`No line matches in ${files} ${files === 1 ? 'file' : 'files'}.`);
    if (encodingMatters && notUtf8.length > 0)
      lines.push(
        `[Not UTF-8, so only their ASCII can be matched or shown: ${listed(notUtf8, FILES_LISTED)}.]`,
      );
    return { text: context.keepOutput(lines.join('\n')) };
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
