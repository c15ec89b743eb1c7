import fs from 'node:fs';
import { z } from 'zod';
import { checkWritable, explainingErrors, requireRegular } from './file-access';
import { type FileTool, ToolError } from './file-tool';
import { resolveInWorktree } from './worktree-path';

const MAX_MEGABYTES = 10;
const MATCHES_LISTED = 10;

const schema = z.object({
  path: z.string().min(1).describe('The file, relative to the root of the worktree.'),
  old_string: z
    .string()
    .describe('The text to replace, exactly as it stands. It must occur once in the file.'),
  new_string: z.string().describe('The text to put in its place. Empty to delete it.'),
});
type Edit = z.infer<typeof schema>;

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
      if (requireRegular(fs.lstatSync(file), path).size > MAX_MEGABYTES * 2 ** 20) {
        throw new ToolError(
          `${path} is over ${MAX_MEGABYTES} MB. Change it through bash, with sed for example.`,
        );
      }
      const mode = checkWritable(file, path);
      const { after, line } = replaceOnce(await fs.promises.readFile(file, 'latin1'), edit);
      return {
        text: `Edited ${path} at line ${line}.`,
        write: { file, bytes: Buffer.from(after, 'latin1'), mode },
      };
    }),
};

/** One character for each byte, like the file's text here, so bytes of any encoding pass through unchanged. */
const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
const withLf = (text: string): string => text.replaceAll('\r\n', '\n');

function replaceOnce(before: string, edit: Edit): { after: string; line: number } {
  const plain = withLf(before);
  const old = withLf(asBytes(edit.old_string));
  const at = findOnly(plain, old, edit);
  const [start, end] = [offsetWithCrlf(before, at), offsetWithCrlf(before, at + old.length)];
  const given = asBytes(edit.new_string);
  const replacement = usesCrlf(before, start) ? given.replace(/\r?\n/g, '\r\n') : given;
  const after = before.slice(0, start) + replacement + before.slice(end);
  if (after === before) throw new ToolError('old_string and new_string are the same, so nothing changed.');
  return { after, line: lineAt(plain, at) };
}

function findOnly(text: string, old: string, { path, old_string }: Edit): number {
  if (old === '') throw new ToolError('old_string is empty. Give the text to replace, or use write_file.');
  const found: number[] = [];
  for (
    let at = text.indexOf(old);
    at >= 0 && found.length <= MATCHES_LISTED;
    at = text.indexOf(old, at + 1)
  ) {
    found.push(at);
  }
  const [first, second] = found;
  if (first === undefined) {
    const advice = old_string.includes('\uFFFD')
      ? '\uFFFD stands for bytes that are not UTF-8: match the text beside it.'
      : 'Read the file again and copy the text exactly, with its indentation.';
    throw new ToolError(`old_string is not in ${path}, nothing changed. ${advice}`);
  }
  if (second === undefined) return first;
  const count = found.length > MATCHES_LISTED ? `Over ${MATCHES_LISTED}` : found.length;
  const lines = [...new Set(found.map((at) => lineAt(text, at)))].join(', ');
  throw new ToolError(
    `${count} matches in ${path} (at line ${lines}), nothing changed. Add neighbouring text to pick one.`,
  );
}

/** Where an offset into `withLf(text)` lies in `text`. */
function offsetWithCrlf(text: string, plainOffset: number): number {
  let offset = plainOffset;
  for (let at = text.indexOf('\r\n'); at >= 0 && at < offset; at = text.indexOf('\r\n', at + 2)) offset++;
  return offset;
}

/** Asked of the line at `offset`, since a file may mix endings. A last line with none follows the one before. */
function usesCrlf(text: string, offset: number): boolean {
  const next = text.indexOf('\n', offset);
  return text[(next >= 0 ? next : text.lastIndexOf('\n')) - 1] === '\r';
}

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}
