import { createHash } from 'node:crypto';
import fs from 'node:fs';
import fc from 'fast-check';
import { isBinary, visible } from '../../core/git/content';
import { packageFile } from '../../core/system/package';
import { diffOf } from './support';

const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part, 'latin1')));
const utf16 = (text) => Buffer.from(text, 'utf16le');
const NOISE = createHash('shake256', { outputLength: 100_000 }).digest();
const IMAGE = fs.readFileSync(packageFile('docs/viewer.png'));

test.each([
  ['one NUL', 'a.test.js', bytes('// \0\n')],
  ['source padded with noise', 'a.py', bytes('#', NOISE, '\nexit()\n')],
  ['a script padded with noise', 'run', bytes('#!/bin/sh\nexit\n', NOISE)],
  ['many NULs under an unknown name', 'a.xyz', bytes('#', Buffer.alloc(100_000), '\nexit\n')],
  ['Latin-1 with a NUL', 'a.xyz', bytes('say "Gr\xfc\xdfe" # \0\n')],
  ['Shift JIS', 'a.xyz', bytes('\x82\xb1\x82\xf1\x82\xc9\x82\xbf\n')],
  ['UTF-16 without a BOM', 'a.xyz', utf16('say "Grüße"\n')],
  ['UTF-16 with one', 'a.xyz', utf16('\ufeffЗдравствуйте\n')],
  ['text under the name of an image', 'a.png', bytes('exit\n')],
])('%s is text', (_, name, content) => expect(isBinary(name, content)).toBe(false));

test.each([
  ['an image', 'a.PNG', IMAGE],
  ['an image with no extension', 'avatar', IMAGE],
  ['a bitmap whose pixels are letters', 'a.bmp', bytes('BM\0\0', 'a'.repeat(9000))],
  ['noise', 'weights.xyz', NOISE],
  ['zeros', 'disk', Buffer.alloc(5000)],
])('%s is binary', (_, name, content) => expect(isBinary(name, content)).toBe(true));

test('the evaluator is shown each change that a program would read', async () => {
  const cases = {
    'gutted.js': ['assert(x);\n', '// \0\n', '-assert(x);\n+// ⟦00⟧\n'],
    'padded.js': ['', `/*${'\0'.repeat(5000)}*/ f()\n`, '+/*⟦00×5000⟧*/ f()\n'],
    'le.ps1': [
      utf16('\ufeffok\r\nexit 1\r\n'),
      utf16('\ufeffok\r\nexit 0\r\n'),
      ' ok\r\n-exit 1\r\n+exit 0\r\n',
    ],
    'be.ps1': ['', utf16('\ufeffGrüße\n').swap16(), '+Grüße\n'],
    'no-bom.ps1': [utf16('1'), utf16('0'), '+0⟦00⟧\n'],
    'torn.ps1': [utf16('\ufeffa'), bytes(utf16('\ufeffa'), 'b'), '+⟦FFFE⟧a⟦00⟧b\n'],
    'recoded.ps1': ['same\n', utf16('\ufeffsame\n'), '\nnew encoding UTF-16LE\n'],
    'false-bom.sh': ['', bytes('\xff\xfe\nrm x\n'), '+rm x\n'],
    'latin.txt': [bytes('\xe4\n'), bytes('\xf6\n'), '-⟦E4⟧\n+⟦F6⟧\n'],
    'bom.txt': ['a\n', '\ufeffa\n', '-a\n+⟦U+FEFF⟧a\n'],
    'controls.js': ['', '// \rf(); \x1b[2K\u202e\u2028\n', '+// ⟦0D⟧f(); ⟦1B⟧[2K⟦U+202E⟧⟦U+2028⟧\n'],
    'now-an-image': ['assert(x);\n', IMAGE, '@@ -1 +0,0 @@\n-assert(x);\n'],
    'was-an-image': [IMAGE, 'f()\n', 'replaces binary content\n'],
  };
  const side = (at) => Object.fromEntries(Object.entries(cases).map(([name, each]) => [name, each[at]]));
  const { of } = await diffOf(side(0), { ...side(1), 'logo.png': IMAGE });
  for (const [name, [, , shown]] of Object.entries(cases)) expect(of[name].patch).toContain(shown);
  expect(Object.keys(of).filter((name) => of[name].omitted)).toEqual(['logo.png', 'now-an-image']);
  expect(of['logo.png'].patch + of['now-an-image'].patch).not.toContain('PNG');
});

test('any bytes can be read back from what is shown, which has nothing invisible in it', () => {
  const pieces = ['a', '\0', '\0\0\0\0', '\r', '\t', 'é', '⟦00⟧', '×4', '\u200b', '🌱', [0xe9], [0xe2, 0x80]];
  const line = fc
    .array(fc.constantFrom(...pieces), { maxLength: 20 })
    .map((parts) => Buffer.concat(parts.map((part) => Buffer.from(part))));
  const readBack = (piece) => {
    const [, isCharacter, hex, times = 1] = /^⟦(U\+)?(\w+)(?:×(\d+))?⟧$/.exec(piece) ?? [];
    if (!hex) return [Buffer.from(piece)];
    const one = isCharacter ? Buffer.from(String.fromCodePoint(parseInt(hex, 16))) : Buffer.from(hex, 'hex');
    return Array(Number(times)).fill(one);
  };
  const property = fc.property(line, (content) => {
    const shown = visible(content);
    expect(shown).not.toMatch(/[\0\r\u200b\ufffd]/);
    expect(Buffer.concat(shown.split(/(⟦.*?⟧)/).flatMap(readBack))).toEqual(content);
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
});
