import fs from 'node:fs';

/** Failures and summaries come last, so the tail gets the larger share. */
const HEAD_SHARE = 1 / 3;
const NEWLINE = 0x0a;

/** The file's text if it is short, else its head and tail around a line on how to read the rest as `name`. */
export function excerptFile(file: string, name: string, maxBytes = 24_000): string {
  const size = fs.statSync(file, { throwIfNoEntry: false })?.size;
  if (size === undefined) return '';
  if (size <= maxBytes) return fs.readFileSync(file, 'utf8');

  const headBytes = Math.floor(maxBytes * HEAD_SHARE);
  const tailBytes = maxBytes - headBytes;
  const head = toLineEnd(readRange(file, 0, headBytes));
  const tail = fromLineStart(readRange(file, size - tailBytes, tailBytes));
  const cut = size - head.length - tail.length;
  const note = `[${cut} of ${size} bytes cut here. Call read_file with path "${name}" to page through the rest.]`;
  return `${head.toString().replace(/\n$/, '')}\n${note}\n${tail.toString()}`;
}

function readRange(file: string, start: number, length: number): Buffer {
  const fd = fs.openSync(file, 'r');
  try {
    const buffer = Buffer.alloc(length);
    return buffer.subarray(0, fs.readSync(fd, buffer, 0, length, start));
  } finally {
    fs.closeSync(fd);
  }
}

// Both cut between lines, unless that would lose more than half.
function toLineEnd(bytes: Buffer): Buffer {
  const end = bytes.lastIndexOf(NEWLINE) + 1;
  return end > bytes.length / 2 ? bytes.subarray(0, end) : bytes;
}

function fromLineStart(bytes: Buffer): Buffer {
  const start = bytes.indexOf(NEWLINE) + 1;
  return start < bytes.length / 2 ? bytes.subarray(start) : bytes;
}
