import { z } from 'zod';
import type { FileTool } from './file-tool';
import { relativeGlob, search } from './search';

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
    const { lines, files, more } = await search({ globs: [relativeGlob(context.root, pattern)] }, context);
    if (more) lines.push(`[Stopped after ${lines.length} of ${files} files. Narrow the pattern.]`);
    if (lines.length > 0) return { text: context.keepOutput(lines.join('\n')) };
    const advice = pattern.includes('**') ? '' : ' Use `**/` to look in every folder.';
    return { text: `No file matches ${pattern}. Files that git ignores are left out.${advice}` };
  },
};
