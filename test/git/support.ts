import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Repo } from '../../core/git/repo';
import { Worktree } from '../../core/git/worktree';
import { cleanEnv, git, makeRepo, scratchDir, writeFiles } from '../support/scratch';

export const BRANCH = 'session/s';

export const testWithLfs = spawnSync('git', ['lfs', 'version']).status === 0 ? test : test.skip;

/** A worktree on the session's branch, at the HEAD of the checkout `root`. */
export async function worktreeOf(root = makeRepo(), env = cleanEnv()) {
  const repo = await Repo.open(root, env);
  const base = git(root, 'rev-parse', 'HEAD');
  const dir = path.join(scratchDir(), 'work space');
  const worktree = await Worktree.create(repo, dir, base);
  await repo.setRef(`refs/heads/${BRANCH}`, base);
  await worktree.attach(BRANCH);
  const changed = async () => repo.changedPaths(base, (await worktree.snapshot(base)).tree);
  return { root, repo, base, dir, worktree, changed };
}

export function read(...parts) {
  return fs.readFileSync(path.join(...parts), 'utf8');
}

export function exists(...parts) {
  return fs.existsSync(path.join(...parts));
}

export function script(body, file = path.join(scratchDir(), 'script')) {
  writeFiles(path.dirname(file), { [path.basename(file)]: `#!/bin/sh\n${body}\n` });
  fs.chmodSync(file, 0o755);
  return file;
}

/** A program that notes when it is run. */
export function tripwire() {
  const mark = path.join(scratchDir(), 'ran');
  return { program: script(`touch '${mark}'; exit 1`), ran: () => fs.existsSync(mark) };
}

/** A file that a git killed a while ago left behind. */
export function leaveStale(file) {
  writeFiles(path.dirname(file), { [path.basename(file)]: '' });
  fs.utimesSync(file, 1000, 1000);
  return file;
}

/** Every file and folder with its time of change. */
export function fingerprint(dir) {
  const stamp = (name) => `${name} ${fs.lstatSync(path.join(dir, name)).ctimeMs}`;
  return fs.readdirSync(dir, { recursive: true }).map(stamp);
}

export function addSubmodule(root, source, at) {
  const allow = ['-c', 'protocol.file.allow=always'];
  git(root, ...allow, 'submodule', 'add', '--name', `named-${path.basename(at)}`, source, at);
  git(root, ...allow, 'submodule', 'update', '--init', '--recursive');
  git(root, 'commit', '-m', `Add ${at}`);
}

/** An environment whose `git` counts its calls, and can die just before or after one of them. */
export function watchedGit() {
  const dir = scratchDir();
  const real = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  const reset = (fate = '') => writeFiles(dir, { calls: '', fate: `${fate}\n` });
  script(
    `echo >> '${dir}/calls'; n=$(grep -c '' '${dir}/calls'); read fate < '${dir}/fate'
    [ "$fate" = "before $n" ] && kill -9 $$
    [ "$fate" = "after $n" ] && { '${real}' "$@"; kill -9 $$; }
    exec '${real}' "$@"`,
    path.join(dir, 'git'),
  );
  reset();
  return {
    env: cleanEnv({ PATH: `${dir}:${process.env.PATH}` }),
    reset,
    calls: () => read(dir, 'calls').length,
  };
}
