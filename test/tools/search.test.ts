import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { ToolError } from '../../core/agent/tools/file-tool';
import { globTool } from '../../core/agent/tools/glob';
import { grepTool } from '../../core/agent/tools/grep';
import { search } from '../../core/agent/tools/search';
import { worktree } from './worktree';

const FILES = {
  'top.ts': 'const one = 1;\n',
  'src/b.ts': '\uFEFFconst two = 2;\r\nTWO\r\n',
  'src/[id]/page.tsx': 'const page',
  '.github/ci.yml': 'run: npm test\n',
  'logo.png': 'const\0',
};

test.each([
  ['**/*.ts', 'src/b.ts\ntop.ts'],
  ['./*.{ts,png}', 'logo.png\ntop.ts'],
  ['**/*.yml', '.github/ci.yml'],
  ['src/', 'src/[id]/page.tsx\nsrc/b.ts'],
  ['src/[id]/*', 'src/[id]/page.tsx'],
  ['*.tsx', expect.stringMatching(/^No file matches.*`\*\*\/`/)],
])('glob %s', async (pattern, expected) => {
  expect(await worktree(FILES).text(globTool, { pattern })).toEqual(expected);
});

test('a glob may be absolute, but not outside the worktree', async () => {
  const { root, outside, text } = worktree(FILES);
  expect(await text(globTool, { pattern: `${root}/*.ts` })).toBe('top.ts');
  await expect(text(globTool, { pattern: `${outside}/*` })).rejects.toThrow(/outside the worktree/);
  await expect(text(grepTool, { pattern: 'a', path_glob: '../*' })).rejects.toThrow(/outside the worktree/);
});

test.each([
  ['^const', null, 'src/[id]/page.tsx:1:const page\nsrc/b.ts:1:const two = 2;\ntop.ts:1:const one = 1;'],
  ['\\d;$', '*.ts', 'src/b.ts:1:const two = 2;\ntop.ts:1:const one = 1;'],
  ['(?i)two', 'src', 'src/b.ts:1:const two = 2;\nsrc/b.ts:2:TWO'],
  ['const', '!src/**', 'top.ts:1:const one = 1;'],
  ['^\\p{Lu}', 'src', 'src/b.ts:2:TWO'],
  ['npm', '.', '.github/ci.yml:1:run: npm test'],
  ['three', 'top.ts', 'No line matches in 1 file.'],
  ['const', '*.py', expect.stringContaining('No file matches *.py')],
])('grep %s in %s', async (pattern, path_glob, expected) => {
  expect(await worktree(FILES).text(grepTool, { pattern, path_glob })).toEqual(expected);
});

test('grep explains a bad pattern', async () => {
  await expect(worktree().call(grepTool, { pattern: 'call(' })).rejects.toThrow(
    /Unterminated group.*backslash/,
  );
  await expect(worktree().call(grepTool, { pattern: '[[:digit:]]+' })).rejects.toThrow(/POSIX/);
});

test('grep passes over links that leave, .git, pipes and deleted files', async () => {
  const { root, listed, link, text } = worktree({ '.git': 'secret', mine: 'no secret' });
  link('leak', '../secret.txt');
  link('admin', '.git');
  link('out', '..');
  execFileSync('mkfifo', [path.join(root, 'pipe')]);
  listed.push('pipe', 'deleted', 'out/secret.txt');
  expect(await text(grepTool, { pattern: 'secret' })).toBe('mine:1:no secret');
});

test('grep finds a match deep in a huge line, and counts the lines after it', async () => {
  const filler = 'x'.repeat(3_000_000);
  const found = await worktree({ f: `${filler}needle${filler}needle\nneedle` }).text(grepTool, {
    pattern: 'needle',
  });
  expect(found).toMatch(/^f:1:…x{100}needlex{194}…\nf:2:needle$/);
});

test('grep says when it stopped early, and has long results kept', async () => {
  const { context, text } = worktree({ f: 'hit\n'.repeat(1001) });
  const found = await text(grepTool, { pattern: 'hit' });
  expect(found).toMatch(/f:1000:hit\n\[Stopped after 1000 matches/);
  expect(context.keepOutput).toHaveBeenCalledWith(found);
});

test.each([
  ['regular expression', { globs: ['**'], regex: /(a+)+$/ }],
  ['glob', { globs: [`${'*a'.repeat(30)}b`] }],
])('a %s that backtracks for ever is stopped, by the timeout or by a pause', async (_, query) => {
  const { context } = worktree({ ['a'.repeat(100)]: `${'a'.repeat(100)}!` });
  const error = await search(query, context, 500).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ToolError);
  expect(error.message).toMatch(/was stopped/);

  const pause = new AbortController();
  const running = search(query, { ...context, signal: pause.signal });
  pause.abort(new Error('paused'));
  await expect(running).rejects.toThrow('paused');
});
