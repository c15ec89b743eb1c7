// The log as bytes: whole lines in, whole lines out.
import fs from 'node:fs';

const NEWLINE = 0x0a;
const CHUNK_BYTES = 1 << 20;

/** Yields each whole line between `offset` and `size`, with the offset after it. A torn last line is left unread. */
export function* linesFrom(
  fd: number,
  offset: number,
  size: number,
): Generator<{ line: string; end: number }> {
  let unread = Buffer.alloc(0);
  while (offset + unread.length < size) {
    const chunk = Buffer.allocUnsafe(
      Math.min(Math.max(CHUNK_BYTES, unread.length), size - offset - unread.length),
    );
    const got = fs.readSync(fd, chunk, 0, chunk.length, offset + unread.length);
    if (got === 0) return;
    unread = Buffer.concat([unread, chunk.subarray(0, got)]);
    for (let at = unread.indexOf(NEWLINE); at >= 0; at = unread.indexOf(NEWLINE)) {
      const line = unread.toString('utf8', 0, at);
      unread = unread.subarray(at + 1);
      offset += at + 1;
      yield { line, end: offset };
    }
  }
}

/** Puts `text` durably after the last whole line, which ends at `end`. On failure, nothing of it stays. */
export function appendAt(fd: number, end: number, text: string): void {
  if (fs.fstatSync(fd).size > end) fs.ftruncateSync(fd, end);
  try {
    fs.writeFileSync(fd, text);
    fs.fdatasyncSync(fd);
  } catch (error) {
    fs.ftruncateSync(fd, end);
    throw error;
  }
}
