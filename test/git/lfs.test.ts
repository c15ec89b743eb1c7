import { once } from 'node:events';
import http from 'node:http';
import path from 'node:path';
import { Worktree } from '../../core/git/worktree';
import { cleanEnv, commitFiles, git, makeRepo, scratchDir, writeFiles } from '../support/scratch';
import { addSubmodule, read, testWithLfs, worktreeOf } from './support';

function lfsRepo() {
  const root = makeRepo();
  git(root, 'lfs', 'install', '--local');
  commitFiles(root, { '.gitattributes': '*.bin filter=lfs -text\n', 'a.bin': 'large' });
  return root;
}

testWithLfs('LFS files are present, become pointers in a snapshot, and come back', async () => {
  const { root, base, dir, worktree, changed } = await worktreeOf(lfsRepo());
  expect([read(dir, 'a.bin'), await changed()]).toEqual(['large', []]);
  const larger = 'larger'.repeat(1000);
  writeFiles(dir, { 'a.bin': larger });
  const { tree } = await worktree.snapshot(base);
  expect(git(root, 'show', `${tree}:a.bin`)).toMatch(/^version https:\/\/git-lfs.*size 6000$/s);
  await worktree.restore(base, base);
  expect(read(dir, 'a.bin')).toBe('large');
  await worktree.restore(base, tree);
  expect([read(dir, 'a.bin'), await changed()]).toEqual([larger, ['a.bin']]);
});

testWithLfs("a submodule's LFS files come from the user's copy", async () => {
  const root = makeRepo();
  addSubmodule(root, lfsRepo(), 'lib');
  git(path.join(root, 'lib'), 'lfs', 'install', '--local');
  git(path.join(root, 'lib'), 'lfs', 'pull');
  const settings = path.join(scratchDir(), 'config');
  writeFiles(path.dirname(settings), {
    config: '[filter "lfs"]\nprocess = git-lfs filter-process\nrequired\n',
  });
  const { base, dir, worktree } = await worktreeOf(root, cleanEnv({ GIT_CONFIG_GLOBAL: settings }));
  expect([read(dir, 'lib/a.bin'), await worktree.editedSubmodules(base)]).toEqual(['large', []]);
});

testWithLfs("a server that the worktree's .lfsconfig names is never called", async () => {
  const { repo, base, dir, worktree } = await worktreeOf(lfsRepo());
  const called = jest.fn((_request, response) => response.writeHead(404).end());
  const server = http.createServer(called).listen(0, '127.0.0.1');
  await once(server, 'listening');
  try {
    const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 9\n`;
    writeFiles(dir, {
      '.lfsconfig': `[lfs]\nurl = http://127.0.0.1:${server.address().port}\n`,
      'b.bin': pointer,
    });
    const { tree } = await worktree.snapshot(base);
    await worktree.restore(base, tree);
    const commit = await repo.commitTree({ tree, parents: [base], message: 'Work' });
    await Worktree.create(repo, dir, commit);
    expect([read(dir, 'a.bin'), read(dir, 'b.bin')]).toEqual(['large', pointer]);
    expect(called).not.toHaveBeenCalled();
  } finally {
    server.close();
  }
});
