import { leftoverConflicts } from '../../core/git/conflict-markers';
import { Repo } from '../../core/git/repo';
import { fold } from '../../core/session/record/fold';
import { SessionState, taskIn, Work } from '../../core/session/record/state';
import { cleanEnv, git, makeRepo, writeFiles } from '../support/scratch';
import { commitChange } from './support';

/** Merges the task's change onto the one that landed. `left` gives what remains after the worker's edits. */
async function conflictOf(start, landed, own, settings = {}) {
  const root = makeRepo(start);
  writeFiles(root, settings);
  const base = commitChange(root, landed);
  git(root, 'checkout', '--detach', 'HEAD~');
  const work = commitChange(root, own);
  const repo = await Repo.open(root, cleanEnv());
  const { tree, conflicts } = await repo.merge(base, work);
  const before = await repo.treeOf(work);
  return {
    conflicts,
    text: (file) => `${git(root, 'show', `${tree}:${file}`)}\n`,
    async left(edits, workBefore = before) {
      git(root, 'read-tree', '--reset', '-u', tree);
      const edited = commitChange(root, edits);
      const found = await leftoverConflicts(repo, { base, conflicts, workBefore }, edited);
      return found.map(({ path, line }) => `${path}:${line}`);
    },
  };
}

const inOneFile = (file, texts, settings) => conflictOf(...texts.map((text) => ({ [file]: text })), settings);
const DIFF3 = { '.git/config': '[user]\nname=T\nemail=t@example.com\n[merge]\nconflictStyle=diff3\n' };

test.each([
  ['LF', '\n', 7],
  ['CRLF', '\r\n', 7],
  ['long', '\n', 32],
  ['short', '\n', 3],
])('each %s marker that is left in a lock file is found', async (_, end, size) => {
  const file = 'wéb app/yarn.lock';
  const settings = { ...DIFF3, '.git/info/attributes': `*.lock conflict-marker-size=${size}\n` };
  const { text, left } = await inOneFile(file, [`0${end}`, `1${end}`, `2${end}`], settings);
  const markers = text(file).match(/^[<|=>].*/gm);
  expect(markers.map((marker) => marker.split(' ')[0])).toEqual([...'<|=>'].map((sign) => sign.repeat(size)));
  expect(await left({})).toEqual([`${file}:1`]);
  for (const marker of [...markers, `  ${'='.repeat(size)}`])
    expect(await left({ [file]: `1${end}${marker}${end}2${end}` })).toEqual([`${file}:2`]);
  expect(await left({ [file]: `1${end}2${end}` })).toEqual([]);
});

test('an underline is no marker, and a marker in the same file still is one', async () => {
  const [top, own] = ['Title\n=======\n\n', '\nUsage\n=======\n\nRun it.\n'];
  const { left } = await inOneFile('a.md', [`${top}zero\n`, `${top}one\n`, `${top}two\n${own}`]);
  expect(await left({ 'a.md': `${top}one\ntwo\n${own}` })).toEqual([]);
  expect(await left({ 'a.md': `${top}one\ntwo\n${own}\nRun\n=======\n` })).toEqual([]);
  expect(await left({ 'a.md': `${top}one\n=======\ntwo\n${own}` })).toEqual(['a.md:5']);
});

test('a marker between two versions of a heading is found', async () => {
  const texts = ['Zero', 'One', 'Two'].map((title) => `${title}\n=======\n\nText.\n`);
  const { left } = await inOneFile('a.md', texts);
  expect(await left({ 'a.md': `One\n=======\n${texts[2]}` })).toEqual(['a.md:2']);
  expect(await left({ 'a.md': texts[2].replace('Two', 'One and two') })).toEqual([]);
});

test('fixtures keep their markers, whichever side brought them', async () => {
  const fixture = (name) => `<<<<<<< HEAD\n${name} a\n=======\n${name} b\n>>>>>>> ${name}\n`;
  const { left } = await inOneFile('cases', ['', `1\n${fixture('one')}`, `2\n${fixture('two')}`]);
  const both = `1\n${fixture('one')}2\n${fixture('two')}`;
  expect(await left({ cases: both, 'new-fixture': fixture('new') })).toEqual([]);
  expect(await left({ cases: both.replace('2\n', '=======\n2\n') })).toEqual(['cases:7']);
});

test('markers are found in a file that was renamed, and when git has pruned the earlier work', async () => {
  const { text, left } = await inOneFile('a', ['0\n', '1\n', '2\n']);
  expect(await left({ a: null, b: text('a') })).toEqual(['b:1']);
  expect(await left({ a: '1\n=======\n2\n' }, 'f'.repeat(40))).toEqual(['a:2']);
});

test('a conflict without markers is left to the review, but a file that git set aside is not', async () => {
  const { conflicts, left } = await conflictOf(
    { image: '\0a', gone: '0\n' },
    { image: '\0b', gone: null, 'place/a': '1\n' },
    { image: '\0c', gone: '2\n', place: '2\n' },
  );
  const aside = conflicts.find((file) => file.startsWith('place~'));
  expect(conflicts).toEqual(['gone', 'image', aside]);
  expect(await left({})).toEqual([`${aside}:null`]);
  expect(await left({ [aside]: null })).toEqual([]);
});

test("a second merge does not turn the markers of the first into the task's own text", () => {
  const merge = (merged) => [
    { type: 'worktree_pinned', payload: { worktree: 'w', merged } },
    { type: 'task_rebased', payload: { task_id: 'T-001', conflicts: ['a'] } },
  ];
  const submitted = (task_id) => ({ type: 'case_submitted', payload: { task_id } });
  const before = (between) => {
    const state = new SessionState('id');
    const work = (taskIn(state, 'T-001').work = new Work('w', 'base'));
    for (const event of [...merge('first'), between, ...merge('second')]) fold(state, event);
    return work.beforeMerge;
  };
  expect(before(submitted('T-002'))).toBe('first');
  expect(before(submitted('T-001'))).toBe('second');
});
