// Cutting a diff into parts that each fit a request. Nothing is left out.
import type { FileDiff, Omission } from '../../../git/diff';

const LONGEST_CHARACTER_BYTES = 4;
const isContinuationByte = (byte = 0): boolean => (byte & 0xc0) === 0x80;

const NOUNS: Record<Omission, string> = {
  binary: 'binary file',
  'lock file': 'lock file',
  generated: 'generated file',
  deleted: 'deleted file',
  moved: 'moved file',
  'too large': 'large file',
};

function shown({ path, patch, omitted, bytes }: FileDiff): string {
  if (!omitted) return patch;
  return path.endsWith('/')
    ? `${patch}[These are ${NOUNS[omitted]}s, of ${bytes} bytes in all. Their content is not shown.]\n`
    : `${patch}[A ${NOUNS[omitted]} of ${bytes} bytes. Its content is not shown.]\n`;
}

/** Cuts between lines where it can, and else between characters. */
function piecesOf(file: FileDiff, room: number): string[] {
  const pieces: string[] = [];
  for (let rest = Buffer.from(shown(file)); rest.length > 0;) {
    const heading = pieces.length > 0 ? `[${JSON.stringify(file.path)}, continued]\n` : '';
    const most = Math.max(LONGEST_CHARACTER_BYTES, room - Buffer.byteLength(heading));
    let end = rest.length <= most ? rest.length : rest.lastIndexOf('\n', most - 1) + 1;
    if (end < Math.min(rest.length, most / 2)) for (end = most; isContinuationByte(rest[end]);) end--;
    pieces.push(heading + rest.toString('utf8', 0, end));
    rest = rest.subarray(end);
  }
  return pieces;
}

/** Gives at least one part, each of at most `room` bytes. A file is split only if it is larger than that. */
export function splitDiff(files: FileDiff[], room: number): string[] {
  const parts = [''];
  let used = 0;
  for (const piece of files.flatMap((file) => piecesOf(file, room))) {
    const size = Buffer.byteLength(piece);
    if (used > 0 && used + size > room) {
      parts.push('');
      used = 0;
    }
    parts[parts.length - 1] += piece;
    used += size;
  }
  return parts;
}

export function diffSummary(files: FileDiff[], most: number): string {
  const names = files.slice(0, most).map(({ path, added, removed, omitted }) => {
    // A line break in a file's name must not start a line of the prompt.
    const name = /\p{Cc}/u.test(path) ? JSON.stringify(path) : path;
    return `${name} (${omitted ?? `+${added} -${removed}`})`;
  });
  return [...names, ...(files.length > most ? [`${files.length - most} more files`] : [])].join('; ');
}
