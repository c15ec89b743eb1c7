// `prune` finds and clears what interrupted clean-ups left. It never touches a session that nobody asked to remove.
import fs from 'node:fs';
import path from 'node:path';
import { canonical, removeFolder } from '../../git/admin-dir';
import { listWorktrees } from '../../git/listings';
import { Repo } from '../../git/repo';
import { Worktree } from '../../git/worktree';
import { messageOf } from '../../system/errors';
import type { Env, Home } from '../../system/home';
import { launchedAt, launchedIds, readLaunch, removeLaunch } from '../launch';
import { isSessionId, listSessions, sessionDir, sessionIds } from '../record/catalog';
import { SessionPaths } from '../record/paths';
import { cleanse, type Cleanup, type Command, reset } from './cleanse';
import { dropRedundantRecoveries } from './recovery';
import { openSubject, recordUnlessDamaged, worktreeFolders } from './remains';

export interface Pruned {
  finished: (Cleanup & { id: string; command: Command })[];
  removed: string[];
  /** Each line names what could not be cleared, and says why. */
  remaining: string[];
}

/** `start` saves a launch just before it makes the session's folder. */
const STARTING_MS = 60_000;

const isStarting = (home: Home, id: string): boolean => Date.now() - launchedAt(home, id) < STARTING_MS;

function hasNothingLeft(paths: SessionPaths): boolean {
  return ![paths.events, paths.checkpoint].some(fs.existsSync) && worktreeFolders(paths).length === 0;
}

async function pruneSession(home: Home, id: string, env: Env, cwd: string, pruned: Pruned): Promise<void> {
  const paths = new SessionPaths(sessionDir(home, id));
  const record = recordUnlessDamaged(paths);
  const command = record?.state.closing;
  if (record && command) {
    const subject = await openSubject(home, id, env, cwd);
    const cleanup = await (command === 'reset' ? reset(home, subject) : cleanse(home, record, subject.repo));
    pruned.finished.push({ id, command, ...cleanup });
  } else if (!record && hasNothingLeft(paths) && !isStarting(home, id)) {
    await removeFolder(paths.dir);
    pruned.removed.push(`the folder ${paths.dir}, which held no record`);
  }
}

function pruneLaunch(home: Home, id: string, archived: Set<string>, pruned: Pruned): void {
  const dir = readLaunch(home, id)?.dir;
  if (!dir || !(archived.has(id) || (!fs.existsSync(dir) && !isStarting(home, id)))) return;
  removeLaunch(home, id);
  pruned.removed.push(`the saved environment of ${id}`);
}

async function pruneRepo(home: Home, repo: Repo, pruned: Pruned): Promise<void> {
  const sessionsDir = path.dirname(canonical(path.join(home.sessionsDir, 'any')));
  for (const { dir } of await listWorktrees(repo.place)) {
    const [id = ''] = path.relative(sessionsDir, dir).split(path.sep);
    if (!isSessionId(id) || fs.existsSync(sessionDir(home, id))) continue;
    await Worktree.remove(repo, dir);
    pruned.removed.push(`git's entry for the worktree ${dir}, which is gone`);
  }
  for (const ref of await dropRedundantRecoveries(repo))
    pruned.removed.push(`${ref}, whose work is all on other branches`);
}

export async function prune(home: Home, env: Env, cwd: string): Promise<Pruned> {
  const pruned: Pruned = { finished: [], removed: [], remaining: [] };
  const attempt = async (what: string, work: () => unknown): Promise<void> => {
    try {
      await work();
    } catch (error) {
      pruned.remaining.push(`${what}: ${messageOf(error)}`);
    }
  };
  const readable = listSessions(home).filter((session) => 'source' in session);
  for (const id of sessionIds(home)) await attempt(id, () => pruneSession(home, id, env, cwd, pruned));

  const archived = new Set(readable.filter((session) => session.archived).map(({ id }) => id));
  for (const id of launchedIds(home)) await attempt(id, () => pruneLaunch(home, id, archived, pruned));

  for (const dir of new Set([cwd, ...readable.map(({ source }) => source)])) {
    await attempt(dir, async () => {
      const repo = await Repo.find(dir, env);
      if (repo) await pruneRepo(home, repo, pruned);
    });
  }
  return pruned;
}
