import fs from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { shellWord } from '../../text/format';
import { explainingErrors, isBinary, requireRegular, resolveInWorktree } from './file-access';
import { type FileTool, type ToolContext, ToolError } from './file-tool';
import { omittable } from './omittable';

const OUTPUT = 'output:';
const PAGE_BYTES = 24_000;
const CHUNK_BYTES = 256 * 1024;
/** Lines are counted this far into a file, since a sparse one can be of any size. */
const COUNTED_BYTES = 100 * 2 ** 20;
const NEWLINE = 0x0a;

/** A count of 0 stands for the default. */
const count = omittable(z.number().int().min(0));

const schema = z.object({
  path: z
    .string()
    .min(1)
    .describe(
      'A file, relative to the root of the worktree, or the `output:<name>` of a result that was cut.',
    ),
  offset: count.describe('The first line to show, counting from 1. Default: 1.'),
  limit: count.describe('The most lines to show. Default: as many as fit on a page.'),
});

export const readFileTool: FileTool<z.infer<typeof schema>> = {
  name: 'read_file',
  description:
    `Read a text file, up to ${PAGE_BYTES} characters at a time. If there is more, a last line in ` +
    'square brackets gives the lines shown and the offset to go on from.',
  schema,
  run: ({ path, offset, limit }, context) =>
    explainingErrors(path, async () => {
      // A command cannot reach a kept output, so here all of it is readable: binary parts and long lines too.
      const isOutput = path.startsWith(OUTPUT);
      const file = isOutput ? outputFile(path, context) : resolveInWorktree(context.root, path);
      const { size } = requireRegular(fs.lstatSync(file), path);
      if (size === 0) return { text: `[${path} is empty.]` };
      if (!isOutput && isBinary(file)) {
        throw new ToolError(
          `${path} is binary, or text that is not UTF-8 (${size} bytes). Look at it through bash, with \`file\` or \`od -c\`.`,
        );
      }

      const handle = await fs.promises.open(file);
      try {
        const request = { offset: offset || 1, limit: limit || Infinity, wrap: isOutput };
        return { text: present(await readPage(handle, request, context.signal), request.offset, path) };
      } finally {
        await handle.close();
      }
    }),
};

function outputFile(path: string, { outputsDir }: ToolContext): string {
  const name = path.slice(OUTPUT.length);
  const file = join(outputsDir, `${name}.log`);
  if (/^[A-Za-z0-9.-]+$/.test(name) && fs.existsSync(file)) return file;
  throw new ToolError(`There is no ${path}. Use the name exactly as the result that was cut gave it.`);
}

function present(page: Page, offset: number, path: string): string {
  const { text, lastLine, totalLines, uncounted, cut } = page;
  if (offset > totalLines) {
    throw new ToolError(
      uncounted
        ? `Line ${offset} is not in the first ${COUNTED_BYTES / 2 ** 20} MB of ${path}. Read it through bash, with sed or tail.`
        : `${path} ends at line ${totalLines}, before offset ${offset}. Give a smaller offset.`,
    );
  }

  const notes: string[] = [];
  if (!page.isUtf8 && !path.startsWith(OUTPUT))
    notes.push('This file is not UTF-8: \uFFFD stands for bytes that cannot be shown.');
  if (offset > 1 || lastLine < totalLines || cut)
    notes.push(`Lines ${offset}-${lastLine} of ${uncounted ? 'at least ' : ''}${totalLines}.`);
  if (notes.length === 0) return text;
  if (cut && !path.startsWith(OUTPUT)) {
    const slice = `sed -n ${offset}p < ${shellWord(path)} | cut -b ${PAGE_BYTES + 1}-${2 * PAGE_BYTES}`;
    notes.push(`This line was cut after ${PAGE_BYTES} bytes. For its next part, run \`${slice}\`.`);
  }
  if (lastLine < totalLines) notes.push(`Go on with offset ${lastLine + 1}.`);
  return `${text}${text.endsWith('\n') ? '' : '\n'}[${notes.join(' ')}]`;
}

interface PageRequest {
  /** Lines count from 1. */
  offset: number;
  limit: number;
  /** Each pageful of a longer line counts as a line of its own, so that paging reaches all of it. */
  wrap: boolean;
}

interface Page {
  text: string;
  lastLine: number;
  totalLines: number;
  /** The file goes on beyond the lines that were counted. */
  uncounted: boolean;
  isUtf8: boolean;
  /** The page is only the start of its one line. */
  cut: boolean;
}

/** Reads whole lines up to the size of a page. Memory does not grow with the file or its lines. */
async function readPage(file: FileHandle, request: PageRequest, signal: AbortSignal): Promise<Page> {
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

async function readAt(file: FileHandle, position: number, buffer: Buffer): Promise<Buffer> {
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
