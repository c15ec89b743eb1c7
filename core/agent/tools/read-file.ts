import fs from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { shellWord } from '../../text/format';
import { explainingErrors, looksBinary, requireRegular } from './file-access';
import { type FileTool, type ToolContext, ToolError } from './file-tool';
import { COUNTED_BYTES, type Page, PAGE_BYTES, readAt, readPage } from './read-page';
import { omittable } from './tool';
import { resolveInWorktree } from './worktree-path';

const OUTPUT = 'output:';

/** 0 stands for the default. */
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

      const handle = await fs.promises.open(file);
      try {
        if (!isOutput && looksBinary(await readAt(handle, 0, Buffer.alloc(PAGE_BYTES)))) {
          throw new ToolError(
            `${path} is binary, or text that is not UTF-8 (${size} bytes). Look at it through bash, with \`file\` or \`od -c\`.`,
          );
        }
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
