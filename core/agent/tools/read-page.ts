import type { FileHandle } from 'node:fs/promises';

export const PAGE_BYTES = 24_000;
const CHUNK_BYTES = 256 * 1024;
/** Lines are counted this far into a file, since a sparse one can be of any size. */
export const COUNTED_BYTES = 100 * 2 ** 20;
const NEWLINE = 0x0a;

export interface PageRequest {
  /** The first line to show, from 1. */
  offset: number;
  limit: number;
  /** Count each pageful of a longer line as a line of its own, so that paging reaches all of it. */
  wrap: boolean;
}

export interface Page {
  text: string;
  lastLine: number;
  totalLines: number;
  /** The file goes on beyond the lines that were counted. */
  uncounted: boolean;
  isUtf8: boolean;
  /** The page is only the start of its one line. */
  cut: boolean;
}

/** Whole lines up to the size of a page. Memory does not grow with the file or its lines. */
export async function readPage(file: FileHandle, request: PageRequest, signal: AbortSignal): Promise<Page> {
  const { size } = await file.stat();
  const { start, totalLines } = await locate(file, request, signal);
  const bytes = await readAt(file, start ?? size, Buffer.alloc(PAGE_BYTES));
  const reachesEnd = (start ?? size) + bytes.length >= size;
  let end = 0;
  let lines = 0;
  while (lines < request.limit && end < bytes.length) {
    const newline = bytes.indexOf(NEWLINE, end);
    if (newline < 0 && !reachesEnd) break;
    end = newline < 0 ? bytes.length : newline + 1;
    lines++;
  }
  const cut = lines === 0 && !reachesEnd;
  const shown = cut ? bytes : bytes.subarray(0, end);
  return {
    text: new TextDecoder().decode(shown),
    lastLine: request.offset + Math.max(lines - 1, 0),
    totalLines,
    uncounted: size > COUNTED_BYTES,
    isUtf8: decodes(shown, cut),
    cut,
  };
}

/** A page that was cut may end within a character. */
function decodes(bytes: Buffer, cut: boolean): boolean {
  try {
    new TextDecoder('utf-8', { fatal: true }).decode(bytes, { stream: cut });
    return true;
  } catch {
    return false;
  }
}

export async function readAt(file: FileHandle, position: number, buffer: Buffer): Promise<Buffer> {
  const { bytesRead } = await file.read({ buffer, position });
  return buffer.subarray(0, bytesRead);
}

/** Counts the lines, and finds the byte at which line `offset` starts. */
async function locate(
  file: FileHandle,
  { offset, wrap }: PageRequest,
  signal: AbortSignal,
): Promise<{ start: number | undefined; totalLines: number }> {
  let start: number | undefined;
  let totalLines = 0;
  let lineStart = 0;
  const endLineAt = (end: number): void => {
    while (lineStart < end) {
      if (++totalLines === offset) start = lineStart;
      lineStart = wrap ? Math.min(end, lineStart + PAGE_BYTES) : end;
    }
  };

  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  let size = 0;
  while (size < COUNTED_BYTES) {
    signal.throwIfAborted();
    const chunk = await readAt(file, size, buffer);
    if (chunk.length === 0) break;
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, at + 1))
      endLineAt(size + at + 1);
    size += chunk.length;
  }
  endLineAt(size);
  return { start, totalLines };
}
