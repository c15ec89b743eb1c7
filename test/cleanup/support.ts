import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { sessionBranch } from '../../core/git/refs';
import { createRecord, newSessionId, sessionDir } from '../../core/session/record/catalog';
import { FORMAT } from '../../core/session/record/events';
import { cleanEnv, commitFiles, git } from '../support/scratch';
import { makeWorld, newHome } from '../support/world';

const homeWithoutService = newHome();

/** A world with a stopped session that has one commit, made without a service. */
export async function withSession(options = {}) {
  const world = await makeWorld({ home: homeWithoutService, ...options });
  const id = (world.id = newSessionId());
  const [branch, base] = [sessionBranch(id), world.git('rev-parse', 'HEAD')];
  const start = {
    format: FORMAT,
    source: world.repo,
    feature_dir: world.feature,
    branch,
    base,
    target: 'main',
  };
  world.record = createRecord(sessionDir(world.home, id), [
    { type: 'session_start', payload: start },
    { type: 'stop', payload: { reason: 'interrupted' } },
  ]);
  world.workspace = world.file('workspace');
  world.git('worktree', 'add', '--quiet', '-b', branch, world.workspace);
  world.tip = commitFiles(world.workspace, { 'one.txt': 'one\n' }, 'T-001: One');
  return world;
}

export const refs = (world, under = 'refs/tilth') =>
  world.git('for-each-ref', '--format=%(refname)', under).split('\n').filter(Boolean);

export const checkouts = (world) => world.git('worktree', 'list', '--porcelain').match(/^worktree /gm).length;

export const launchFile = (world) => path.join(world.home.dir, 'launches', `${world.id}.json`);

/** Adds a bare remote that has `main`, and gives its folder. */
export function addRemote(world, name = 'origin') {
  const bare = path.join(path.dirname(world.repo), `${name}.git`);
  execFileSync('git', ['clone', '--quiet', '--bare', '--single-branch', world.repo, bare], {
    env: cleanEnv(),
  });
  git(world.repo, 'remote', 'add', name, bare);
  return bare;
}
