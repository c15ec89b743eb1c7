import { splitDiff } from '../../core/agent/roles/evaluator/parts';
import { summarised } from '../../core/git/diff';
import { Project } from '../../core/inputs/feature/model';
import { readProject } from '../../core/inputs/feature/read-project';
import { sizeObjection } from '../../core/session/checks/objections';
import { scratchDir, writeFiles } from '../support/scratch';
import { diffOf, lines } from './support';

const RULES = { generated: [], maxDiffMb: 1 };
const rows = (count, name = 'row') => lines(count, (at) => `${name},${at},`.padEnd(99, 'x'));
const TWO_MB = rows(20_972);
const sent = ({ files }) => splitDiff(files, Infinity)[0];

test('over 1 MB of changed text is refused, naming the largest, unless the limit is raised', async () => {
  const change = { 'a.csv': rows(5000), 'b.csv': rows(6000), 'c.js': 'f()\n', 'd.png': Buffer.alloc(2e6) };
  expect(sizeObjection(await diffOf({}, change), RULES)).toMatch(
    /than the 1 MB .* b\.csv \(586 kB\), a\.csv \(488 kB\), c\.js \(4 bytes\)\. .*max_diff_mb/,
  );
  const raised = await diffOf({}, change, { maxDiffMb: 1.1 });
  expect(raised).toMatchObject({ exceeds: null, of: { 'b.csv': { added: 6000 } } });
});

test('lock files and generated files do not count, and are listed without their content', async () => {
  const change = { 'yarn.lock': TWO_MB, 'gen/ä.js': TWO_MB, 'gen/own.js': 'f()\n' };
  const diff = await diffOf({}, change, { generated: ['gen', '!gen/own.js'] });
  expect(diff.exceeds).toBe(null);
  expect(sent(diff)).toMatch(/\+f\(\)[^]*ä\.js[^]*generated file of 2097200 bytes[^]*lock file of 2097200/);
  expect(sent(diff)).not.toContain('row,');
});

test('over 2,000 files are refused, naming the fullest folder, and deleting them is not', async () => {
  const many = Object.fromEntries(Array.from({ length: 2000 }, (_, at) => [`out/${at}`, 'x\n']));
  expect(sizeObjection(await diffOf({}, { ...many, a: '' }), RULES)).toMatch(
    /has 2,001 files.* out\/ \(2,000 files\)/,
  );
  const diff = await diffOf({ ...many, 'test/a.js': 'assert(x);\n' }, { out: null, 'test/a.js': null });
  expect(diff.exceeds).toBe(null);
  expect(sent(diff)).toMatch(/1,800 files under out\/\n\[These are deleted files[^]*a\/test\/a\.js/);
});

test('a large file may be deleted, moved, cut down or edited', async () => {
  const before = {
    gone: TWO_MB,
    from: rows(20_000, 'm'),
    cut: TWO_MB,
    edited: TWO_MB,
    small: 'assert(x);\n',
  };
  const edited = TWO_MB.replace('row,9000,', 'one,9000,').replace('row,20000,', 'two,20000,');
  const diff = await diffOf(before, {
    gone: null,
    from: null,
    to: before.from,
    cut: 'a\n',
    edited,
    small: null,
  });
  expect(diff.exceeds).toBe(null);
  expect(diff.of).toMatchObject({
    gone: { omitted: 'deleted' },
    to: { omitted: 'moved', patch: expect.stringContaining('same content as from\n') },
    cut: { patch: expect.stringMatching(/replaces 2097200 bytes that are not shown\n[^]*\+a\n$/) },
    edited: { added: 2, removed: 2, patch: expect.stringContaining('@@ -8991,21 +8991,21 @@\n row,8990,') },
    small: { omitted: null, removed: 1 },
  });
  expect(sent(diff).length).toBeLessThan(6000);
});

test('a copy of a deleted file under another type is new text', async () => {
  expect((await diffOf({ 'a.txt': TWO_MB }, { 'a.txt': null, 'a.js': TWO_MB })).exceeds).toBe('bytes');
});

test('an unchanged long line is not sent as context', async () => {
  const long = `${'x'.repeat(899_999)}\n`;
  const { of } = await diffOf({ a: `${long}1\n${long}` }, { a: `${long}2\n${long}` });
  const unchanged = ' ⟦an unchanged line of 900000 bytes⟧\n';
  expect(of.a.patch.split('@@\n')[1]).toBe(`${unchanged}-1\n+2\n${unchanged}`);
});

test('context shrinks where it would be larger than the limit', async () => {
  const spaced = rows(2000).replace(/^row,\d*[02468]0,/gm, '\n$&');
  const patchUnder = async (maxDiffMb) =>
    (await diffOf({ a: rows(2000) }, { a: spaced }, { maxDiffMb })).of.a;
  const [some, none] = [await patchUnder(0.1), await patchUnder(0.01)];
  expect([some.added, none.added]).toEqual([99, 99]);
  expect(some.patch).toContain('@@ -18,6 +18,7 @@\n');
  expect(none.patch).toContain('@@ -20,0 +21 @@\n+\n@@');
});

test('a list of omitted files stays short however they are spread, and loses none', () => {
  for (const pathOf of [(at) => `${at}`, (at) => `${at}/a`, (at) => `a/${at % 100}/${at}/b`]) {
    const files = Array.from({ length: 3000 }, (_, at) => ({
      path: pathOf(at),
      omitted: 'deleted',
      bytes: 1,
    }));
    const list = summarised(files);
    expect(list.length).toBeLessThanOrEqual(500);
    expect(list.reduce((all, { bytes }) => all + bytes, 0)).toBe(3000);
  }
});

describe('project.yaml', () => {
  function read(text) {
    const dir = scratchDir();
    writeFiles(dir, { '.tilth/project.yaml': text });
    return readProject(dir);
  }

  test.each([
    ['generated: gen/**, *.pb.go\nmax_diff_mb: 2.5', { generated: ['gen/**', '*.pb.go'], maxDiffMb: 2.5 }],
    ['generated:\nmax_diff_mb:', RULES],
  ])('%j is read', (text, rules) => expect(read(text)).toMatchObject(rules));

  test.each(['max_diff_mb: 0', 'max_diff_mb: 5MB', 'max_diff_mb: 101', 'generated: ["!src"]'])(
    '%j is refused',
    (text) => expect(() => read(text)).toThrow('not valid'),
  );

  test('as an older record holds it has the defaults', () => {
    const old = { setup: [], checks: [], protect: [], copy: [], network: [], forward: [], env: [] };
    expect(Project.parse(old)).toEqual(read(''));
  });
});
