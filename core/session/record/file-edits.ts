// What `write_file` and `edit_file` do to a file's bytes. The tools and every replay from the record come here.
// Text is handled as byte strings, so that bytes of any encoding pass through unchanged.
import { z } from 'zod';
import { MASK } from '../../text/api-keys';
import { toBuffer, toByteString } from '../../text/bytes';
import { digest } from '../../text/digest';

/** No larger file is written or edited, since all of it is held in memory. */
export const MAX_EDITED_BYTES = 10 * 2 ** 20;
const MATCHES_LISTED = 10;

/** This error is for an edit that does not fit the file. Its message tells a model what to try next. */
export class EditError extends Error {}

export interface Edit {
  path: string;
  old_string: string;
  new_string: string;
}

const withLf = (text: string): string => text.replaceAll('\r\n', '\n');
const withCrlf = (text: string): string => text.replace(/\r?\n/g, '\r\n');
const BOM = toByteString('\uFEFF');

/** Returns `content`, with the BOM and the line endings of the file that it replaces. */
export function rewritten(before: Buffer | null, content: string): Buffer {
  const [old, given] = [before?.toString('latin1') ?? '', toByteString(content)];
  const bom = old.startsWith(BOM) && !given.startsWith(BOM) ? BOM : '';
  return toBuffer(withEndingsOf(old, bom + given));
}

function withEndingsOf(old: string, text: string): string {
  if (!old.includes('\r\n')) return text;
  if (!/(?<!\r)\n/.test(old)) return withCrlf(text);
  return text.includes('\r\n') ? text : withMixedEndingsOf(old, text);
}

/** A line that `old` has keeps its ending, and a new one ends like the line before it. */
function withMixedEndingsOf(old: string, text: string): string {
  const lines = text.split('\n');
  const unended = lines.pop();
  // This says where each line stands in `text`, last place first.
  const places = new Map(lines.map((line): [string, number[]] => [line, []]));
  lines.toReversed().forEach((line, back) => places.get(line)?.push(lines.length - 1 - back));

  const endings = new Map<number, string>();
  for (let start = 0, end; (end = old.indexOf('\n', start)) >= 0; start = end + 1) {
    const isCrlf = old[end - 1] === '\r';
    const place = places.get(old.slice(start, isCrlf ? end - 1 : end))?.pop();
    if (place !== undefined) endings.set(place, isCrlf ? '\r\n' : '\n');
  }
  let ending = usesCrlf(old, 0) ? '\r\n' : '\n';
  return lines.map((line, at) => line + (ending = endings.get(at) ?? ending)).join('') + unended;
}

/** Returns the file with its one `old_string` replaced, and the line at which that was. */
export function edited(file: Buffer, edit: Edit): { bytes: Buffer; line: number } {
  const before = file.toString('latin1');
  const plain = withLf(before);
  const old = withLf(toByteString(edit.old_string));
  const at = findOnly(plain, old, edit);
  const [start, end] = [offsetWithCrlf(before, at), offsetWithCrlf(before, at + old.length)];
  const given = toByteString(edit.new_string);
  const after =
    before.slice(0, start) + (usesCrlf(before, start) ? withCrlf(given) : given) + before.slice(end);
  if (after === before) throw new EditError('old_string and new_string are the same, so nothing changed.');
  return { bytes: toBuffer(after), line: lineAt(plain, at) };
}

function findOnly(text: string, old: string, { path, old_string }: Edit): number {
  if (old === '') throw new EditError('old_string is empty. Give the text to replace, or use write_file.');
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
    throw new EditError(`old_string is not in ${path}, nothing changed. ${adviceOn(old_string)}`);
  }
  if (second === undefined) return first;
  const count = found.length > MATCHES_LISTED ? `Over ${MATCHES_LISTED}` : found.length;
  const lines = [...new Set(found.map((at) => lineAt(text, at)))].join(', ');
  throw new EditError(
    `${count} matches in ${path} (at line ${lines}), nothing changed. Add neighbouring text to pick one.`,
  );
}

function adviceOn(unmatched: string): string {
  if (unmatched.includes('\uFFFD'))
    return '\uFFFD stands for bytes that are not UTF-8: match the text beside it.';
  if (unmatched.includes(MASK))
    return `${MASK} may stand for an API key in the file: match the text beside it.`;
  return 'Read the file again and copy the text exactly, with its indentation.';
}

/** Returns where an offset into `withLf(text)` lies in `text`. */
function offsetWithCrlf(text: string, plainOffset: number): number {
  let offset = plainOffset;
  for (let at = text.indexOf('\r\n'); at >= 0 && at < offset; at = text.indexOf('\r\n', at + 2)) offset++;
  return offset;
}

/** Whether the line at `offset` ends in CRLF. A last line with no ending follows the one before. */
function usesCrlf(text: string, offset: number): boolean {
  const next = text.indexOf('\n', offset);
  return text[(next >= 0 ? next : text.lastIndexOf('\n')) - 1] === '\r';
}

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

/** One of a task's `editsSince`: the call, and what it announced that it would write. */
export const RecordedEdit = z
  .discriminatedUnion('name', [
    z.object({ name: z.literal('write_file'), args: z.object({ content: z.string() }) }),
    z.object({
      name: z.literal('edit_file'),
      args: z.object({ path: z.string(), old_string: z.string(), new_string: z.string() }),
    }),
  ])
  .and(z.object({ writes: z.object({ file: z.string(), digest: z.string() }) }));
export type RecordedEdit = z.infer<typeof RecordedEdit>;

/** Returns the bytes that the call makes of `before`, or null if it does not fit them or the file is gone. */
export function replayEdit({ name, args, writes }: RecordedEdit, before: Buffer | null): Buffer | null {
  if (name === 'write_file') {
    // Earlier releases wrote the content as it was given, whatever the file's BOM and line endings.
    const asGiven = Buffer.from(args.content);
    return digest(asGiven) === writes.digest ? asGiven : rewritten(before, args.content);
  }
  try {
    return before && edited(before, args).bytes;
  } catch (error) {
    if (error instanceof EditError) return null;
    throw error;
  }
}
