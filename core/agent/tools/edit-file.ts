import { isAscii, isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { type Edit, edited } from '../../session/record/file-edits';
import {
  checkWritable,
  explainingErrors,
  readEditable,
  refuseReplacementCharacter,
  resolveInWorktree,
} from './file-access';
import { type FileTool, ToolError } from './file-tool';

const schema = z.object({
  path: z.string().min(1).describe('The file, relative to the root of the worktree.'),
  old_string: z
    .string()
    .describe('The text to replace, exactly as it stands. It must occur once in the file.'),
  new_string: z.string().describe('The text to put in its place. Empty to delete it.'),
});

/** ASCII is the same bytes in most encodings, though not in UTF-16, whose files hold NULs. */
function isSafe(before: Buffer, { new_string }: Edit): boolean {
  return isUtf8(before) || (isAscii(Buffer.from(new_string)) && !before.includes(0));
}

export const editFileTool: FileTool<Edit> = {
  name: 'edit_file',
  description:
    'Replace one exact piece of text in a file, and leave the rest as it is. Include enough neighbouring ' +
    "text to make old_string unique. Write line breaks as LF: the file's own line endings are kept.",
  schema,
  run: (edit, { root }) =>
    explainingErrors(edit.path, async () => {
      const { path } = edit;
      const file = resolveInWorktree(root, path);
      const before = await readEditable(file, path);
      const mode = checkWritable(file, path);
      const { bytes, line } = edited(before, edit);
      if (!isSafe(before, edit)) {
        throw new ToolError(
          `${path} is not UTF-8, and this edit would mix UTF-8 into it, so nothing changed. ` +
            'Change it through bash, in its own encoding.',
        );
      }
      refuseReplacementCharacter(before, edit.new_string);
      return { text: `Edited ${path} at line ${line}.`, write: { file, bytes, mode } };
    }),
};
