import fs from 'node:fs';
import path from 'node:path';
import { Worktree } from '../../core/git/worktree';
import { addSubmodule, read, watchedGit, worktreeOf } from '../git/support';
import { git, makeRepo } from '../support/scratch';
import { sample } from './sample';

test('a worktree whose creation dies at any git call is never opened, and is made whole by the next', async () => {
  const watched = watchedGit();
  const root = makeRepo();
  addSubmodule(root, makeRepo({ lib: 'lib' }), 'lib');
  const { repo, base, dir } = await worktreeOf(root, watched.env);
  const create = () => Worktree.create(repo, dir, base);
  watched.reset();
  await create();
  const calls = Array.from({ length: watched.calls() }, (_, at) => at + 1);
  for (const call of sample(calls.reverse(), 3)) {
    await Worktree.remove(repo, dir);
    watched.reset(`after ${call}`);
    await expect(create()).rejects.toThrow();
    expect(Worktree.open(repo, dir)).toBeNull();
    watched.reset();
    await create();
    expect([read(dir, 'lib/lib'), git(dir, 'status', '--short')]).toEqual(['lib', '']);
  }
  expect(fs.readdirSync(path.join(root, '.git/worktrees'))).toHaveLength(1);
});
