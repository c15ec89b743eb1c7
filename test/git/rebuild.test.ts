import fs from 'node:fs';
import { makeWorld } from '../support/in-process';
import { writeFiles } from '../support/scratch';
import { bash, call, submit, write } from '../support/script';
import { read } from './support';

const edit = (path, old_string, new_string) => call('edit_file', { path, old_string, new_string });

test('a deleted worktree is rebuilt from its snapshot and the edits since, to ignored and copied files too', async () => {
  let chain;
  const deleteWorktree = () => {
    chain = world.git('rev-list', `refs/tilth/snapshots/${world.id}/T-001`).split('\n');
    fs.rmSync(world.file('workspace'), { recursive: true });
    return submit();
  };
  const world = await makeWorld({
    files: { '.gitignore': '*.log\n.env\ndeps/\n' },
    project: { copy: ['.env', 'deps'] },
    worker: [
      [bash('echo zero >a.txt'), bash('true'), bash('echo one >a.txt')],
      [
        edit('a.txt', 'one', 'one two'),
        write('notes.log', 'first\n'),
        edit('notes.log', 'first', 'second'),
        edit('.env', 'PORT=1', 'PORT=2'),
        write('deps/patch.js', 'patched\n'),
      ],
      deleteWorktree,
    ],
  });
  writeFiles(world.repo, { '.env': 'PORT=1\n', 'deps/lib.js': 'lib\n' });
  await world.start();
  expect(await world.finish()).toMatchObject({ state: 'done', proof: 'current' });

  expect(chain.map((commit) => world.git('show', `${commit}:a.txt`))).toEqual(['one', 'zero']);
  expect([world.tree(), world.committed('a.txt')]).toEqual([['.gitignore', 'README.md', 'a.txt'], 'one two']);
  const ignored = ['notes.log', '.env', 'deps/lib.js', 'deps/patch.js'];
  expect(ignored.map((file) => read(world.file('workspace', file)))).toEqual([
    'second\n',
    'PORT=2\n',
    'lib\n',
    'patched\n',
  ]);
});
