import { z } from 'zod';
import { checkWritable, explainingErrors } from './file-access';
import { type FileTool, ToolError } from './file-tool';
import { resolveInWorktree } from './worktree-path';

const schema = z.object({
  path: z.string().min(1).describe('The file, relative to the root of the worktree.'),
  content: z.string().describe('Its whole new text.'),
});

export const writeFileTool: FileTool<z.infer<typeof schema>> = {
  name: 'write_file',
  description:
    'Create a file, with any missing folders, or replace all of its text. To change part of a file, use edit_file.',
  schema,
  run: ({ path, content }, { root }) =>
    explainingErrors(path, async () => {
      const file = resolveInWorktree(root, path);
      if (path.endsWith('/')) throw new ToolError(`${path} names a folder. Add the file's name to it.`);
      const mode = checkWritable(file, path);
      const bytes = Buffer.from(content);
      const text = `${mode === null ? 'Created' : 'Replaced'} ${path} (${bytes.length} bytes).`;
      return { text, write: { file, bytes, mode } };
    }),
};
