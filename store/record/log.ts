// The log as bytes: whole appends in, whole appends out.
import fs from 'node:fs';

const NEWLINE = 0x0a;
/** Ends each line of an append but its last. JSON takes no notice of it. */
const CONTINUED = ' ';
const CHUNK_BYTES = 1 << 20;

interface Line {
  line: string;
  /** The offset after it. */
  end: number;
}

/** Yields the lines between `offset` and `size`. A torn last append is left unread, so it is all or nothing. */
export function* linesFrom(fd: number, offset: number, size: number): Generator<Line> {
  const append: Line[] = [];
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
      append.push({ line, end: offset });
      if (!line.endsWith(CONTINUED)) yield* append.splice(0);
    }
  }
}

/** Puts `lines` durably after the last whole append, which ends at `end`. On failure, nothing of them stays. */
export function appendAt(fd: number, end: number, lines: string[]): void {
  if (fs.fstatSync(fd).size > end) fs.ftruncateSync(fd, end);
  try {
    fs.writeFileSync(fd, `${lines.join(`${CONTINUED}\n`)}\n`);
    fs.fdatasyncSync(fd);
  } catch (error) {
    fs.ftruncateSync(fd, end);
    throw error;
  }
}
