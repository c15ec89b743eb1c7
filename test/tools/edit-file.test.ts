import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { editFileTool } from '../../core/agent/tools/edit-file';
import { worktree } from './worktree';

const edit = (content, old_string, new_string) =>
  worktree({ f: content }).call(editFileTool, { path: 'f', old_string, new_string });
const latin1 = (text) => Buffer.from(text, 'latin1');

test.each([
  ['$ patterns as text', 'a b c', 'b', "$& $1 $$ $'", "a $& $1 $$ $' c"],
  ['LF as CRLF', 'a\r\nb\r\nc\r\n', 'a\nb', 'x\ny\nz', 'x\r\ny\r\nz\r\nc\r\n'],
  ['CRLF as CRLF', 'a\r\nb\r\n', 'a\r\nb', 'x\r\ny', 'x\r\ny\r\n'],
  ['a match that starts with a break', 'a\r\nb\r\n', '\nb', '', 'a\r\n'],
  ['lines added to a last line with no break', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
  ['the LF part of a mixed file', 'a\r\nb\nc\r\n', 'b', 'x\ny', 'a\r\nx\ny\nc\r\n'],
  ['the CRLF part of a mixed file', 'a\nb\r\nc\n', 'b', 'x\ny', 'a\nx\r\ny\r\nc\n'],
  ['a BOM', '\uFEFFé\n', 'é', 'ü', '\uFEFFü\n'],
  ['Latin-1', latin1('café = 1; // ©'), '= 1', '= 2', latin1('café = 2; // ©')],
])('handles %s', async (_, before, old, replacement, after) => {
  expect((await edit(before, old, replacement)).write.bytes).toEqual(Buffer.from(after));
});

test.each([
  ['x\nb\nx\n', 'x', 'y', '2 matches in f (at line 1, 3), nothing changed.'],
  ['aaa', 'aa', 'b', '2 matches'],
  ['a'.repeat(50), 'a', 'b', 'Over 10 matches'],
  ['abc', 'z', 'y', 'old_string is not in f'],
  [latin1('café'), 'caf\uFFFD', 'tea', 'not UTF-8'],
  ['abc', '', 'y', 'old_string is empty'],
  ['a\r\nb', 'a\r\nb', 'a\nb', 'are the same'],
  [Buffer.alloc(11 * 2 ** 20, 'a'), 'b', 'c', 'over 10 MB'],
])('refuses, and says why (%#)', async (content, old, replacement, words) => {
  await expect(edit(content, old, replacement)).rejects.toThrow(words);
});

test('whatever surrounds the match, its bytes and the mode stay', async () => {
  const { root, call } = worktree();
  const byte = fc.oneof(fc.constantFrom(10, 13), fc.integer({ min: 128, max: 255 }));
  const bytes = fc.array(byte, { maxLength: 30 }).map((values) => Buffer.from(values));
  const property = fc.asyncProperty(bytes, bytes, async (head, tail) => {
    fs.writeFileSync(path.join(root, 'f'), Buffer.concat([head, Buffer.from('old'), tail]), { mode: 0o700 });
    const { write } = await call(editFileTool, { path: 'f', old_string: 'old', new_string: 'new' });
    expect(write).toMatchObject({ bytes: Buffer.concat([head, Buffer.from('new'), tail]), mode: 0o700 });
  });
  await fc.assert(property, { seed: 1 });
});
