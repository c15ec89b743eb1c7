import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { TilthError } from '../system/errors';
import { isInside, readText } from '../system/files';
import * as admin from './admin-dir';
import { lastMoveOfHead, writeHead } from './admin-dir';
import { advance, checkOut, isHalfAdvanced, originOf, restore, revertFiles } from './checkout';
import { editedSubmodules, editsInSubmodules, editsSince, headOf, listFiles } from './inspect';
import {
  hasLostSetup,
  leaveOutCopied,
  leaveOutIgnoredSince,
  leaveOutNew,
  leaveOutRewritten,
  readLeftOut,
} from './left-out';
import { dropCache, installIndex, stagedTree, withIndex } from './private-index';
import type { Repo } from './repo';
import { type Area, git, isRefusal, NO_LFS_DOWNLOADS, type RunOptions } from './run';
import { type Snapshot, takeSnapshot } from './snapshot';
import { mendGitFiles } from './submodules';

/**
 * A linked worktree. Its files are the model's to write, `.git` included, and this git runs outside
 * the sandbox, so nothing here takes a git dir, a setting or a program from them.
 */
export class Worktree {
  private readonly copied = new Set<string>();

  private constructor(
    private readonly repo: Repo,
    readonly dir: string,
    readonly gitDir: string,
  ) {}

  /** Replaces whatever is at `dir`. A branch that exists is checked out where it stands; null detaches. */
  static async create(
    repo: Repo,
    dir: string,
    at: { commit: string; branch: string | null },
  ): Promise<Worktree> {
    const ref = at.branch === null ? null : `refs/heads/${at.branch}`;
    const [tip, config] = await Promise.all([ref && repo.resolve(ref), repo.worktreeConfig()]);
    const commit = tip || at.commit;
    const [lfsIsAsTheUsers] = await Promise.all([
      sharesLfsConfig(repo, commit),
      ref && !tip && repo.setRef(ref, commit, null),
    ]);
    await Worktree.remove(repo, dir);

    const home = admin.canonical(dir);
    const worktree = new Worktree(repo, home, admin.ownAdminDir(repo.commonDir, home));
    const area = { ...(await worktree.area()), ...(lfsIsAsTheUsers && { config }) };
    fs.mkdirSync(home, { recursive: true });
    await admin.makeAdminDir(worktree.gitDir, home, () => checkOut(area, originOf(repo), commit, at.branch));
    return worktree;
  }

  /** Null if the folder or its admin dir is gone. */
  static open(repo: Repo, dir: string): Worktree | null {
    const home = admin.canonical(dir);
    if (!admin.isRealDir(home)) return null;
    const own = admin.ownAdminDir(repo.commonDir, home);
    const gitDir = admin.isRegisteredFor(own, home)
      ? own
      : admin.registeredAdminDirs(repo.commonDir, home)[0];
    return gitDir ? new Worktree(repo, home, gitDir) : null;
  }

  /** For `work` that only reads the files of a folder whose admin dir is gone. */
  static async withStale<T>(repo: Repo, dir: string, work: (stale: Worktree) => Promise<T>): Promise<T> {
    const stale = new Worktree(repo, admin.canonical(dir), repo.commonDir);
    const area = await stale.area();
    return work(stale).finally(() => dropCache(area));
  }

  /** The folder and its admin dir. False if there was nothing. */
  static async remove(repo: Repo | null, dir: string): Promise<boolean> {
    const home = admin.canonical(dir);
    if (repo && [repo.root, repo.commonDir].some((kept) => isInside(home, kept))) {
      throw new TilthError(`${dir} holds the repo itself, so it is not removed.`);
    }
    const adminDirs = repo
      ? [admin.ownAdminDir(repo.commonDir, home), ...admin.registeredAdminDirs(repo.commonDir, home)]
      : [];
    // Unregistered first, so that a half-removed worktree is never opened.
    for (const adminDir of adminDirs) fs.rmSync(path.join(adminDir, 'gitdir'), { force: true });
    const unregistered = await Promise.all([...new Set(adminDirs)].map(admin.removeFolder));
    // Last, since the folder is what tells a retry that there is something left to remove.
    return (await admin.removeFolder(home)) || unregistered.includes(true);
  }

  /** Not for `add`, `commit` or `stash`, which run git inside submodules: use `snapshot`. */
  git(args: string[], options?: RunOptions): Promise<string> {
    return this.inArea((area) => git(area, args, options));
  }

  /** No snapshot takes a new file at or under these paths of the checkout, or with their content, whatever the ignore rules say. */
  async leaveOutCopied(paths: string[]): Promise<void> {
    if (paths.every((file) => this.copied.has(file))) return;
    await leaveOutCopied(await this.area(), this.repo, paths);
    for (const file of paths) this.copied.add(file);
  }

  /** No snapshot takes the files that are here now and not in `tree`, unless they are written again. */
  leaveOutNew(tree: string): Promise<void> {
    return this.inArea((area) => leaveOutNew(area, tree));
  }

  leaveOutIgnoredSince(since: number): Promise<void> {
    return this.inArea((area) => leaveOutIgnoredSince(area, since));
  }

  leaveOutRewritten(tree: string): Promise<void> {
    return this.inArea((area) => leaveOutRewritten(area, tree));
  }

  async hasLostSetup(): Promise<boolean> {
    return hasLostSetup(await this.area());
  }

  /**
   * The working files as a tree: those of the commit `base`, and all others that are neither ignored
   * nor left out. `copied` adds to the latter, for a folder whose admin dir may not list them.
   */
  snapshot(base: string, copied: string[] = []): Promise<Snapshot> {
    return this.inArea((area) => takeSnapshot(area, this.repo.commonDir, base, readLeftOut(area, copied)));
  }

  /** Those with edits, untracked files or a moved HEAD, none of which a snapshot shows. */
  editedSubmodules(base: string): Promise<string[]> {
    return this.inArea((area) => editedSubmodules(area, base));
  }

  editsInSubmodules(base: string): Promise<string[]> {
    return this.inArea((area) => editsInSubmodules(area, base));
  }

  /** Makes the files exactly `tree`, but for ignored and left-out ones. Nested repos and edits in submodules go too. */
  restore(base: string, tree: string): Promise<void> {
    return this.inArea((area) => restore(area, originOf(this.repo), base, tree));
  }

  revertFiles(tree: string, pick: (file: Buffer) => boolean = () => true): Promise<string[]> {
    return this.inArea((area) => revertFiles(area, tree, pick));
  }

  /** Null if HEAD is unreadable. `branch` is null when it is detached. */
  async head(): Promise<{ commit: string; branch: string | null } | null> {
    const onBranch = /^ref: (refs\/heads\/(session\/.+))\n$/.exec(
      readText(path.join(this.gitDir, 'HEAD')) ?? '',
    );
    const tip = onBranch?.[1] && (await this.repo.resolve(onBranch[1]));
    if (tip) return { commit: tip, branch: onBranch[2] ?? null };
    try {
      const [commit = '', ref = ''] = (
        await this.git(['rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD', '--'])
      ).split('\n');
      return { commit, branch: ref.startsWith('refs/heads/') ? ref.slice('refs/heads/'.length) : null };
    } catch (error) {
      if (isRefusal(error)) return null;
      throw error;
    }
  }

  stagedTree(): Promise<string | null> {
    return this.inArea(stagedTree);
  }

  /** Whether the branch went from `from` to `to` by a git command that ran elsewhere, and so left these files as they were. */
  async wasLeftBehind(from: string, to: string): Promise<boolean> {
    if (from === to || lastMoveOfHead(this.gitDir) === to || !(await this.repo.has(from))) return false;
    const staged = await this.stagedTree();
    if (!staged) return false;
    const moved = await this.repo.changedPaths(from, to);
    const followed = new Set(await this.repo.changedPaths(from, staged));
    return moved.length > 0 && !moved.some((file) => followed.has(file));
  }

  /**
   * Moves the index, HEAD and the branch, and mends git's own state. Working files stay as they are.
   * The branch goes last, so that a cut never leaves it ahead of the index. `from` is where it must be now.
   */
  setHead(commit: string, branch: string | null, from?: string | null): Promise<void> {
    return this.inArea(async (area) => {
      await writeHead(area, commit, branch);
      await withIndex(area, commit, async (own) => installIndex(own, commit));
      await mendGitFiles(area, commit);
      if (branch !== null) await this.repo.setRef(`refs/heads/${branch}`, commit, from);
    });
  }

  /** Points HEAD at the branch, wherever that stands. The index and the files stay as they are. */
  attach(branch: string): Promise<void> {
    return this.inArea((area) => writeHead(area, '', branch));
  }

  /** Moves the files and the index, not HEAD. Unrelated edits stay; one that is in the way is a refusal. */
  advance(from: string, to: string): Promise<void> {
    return this.inArea((area) => advance(area, originOf(this.repo), from, to));
  }

  async isHalfAdvanced(): Promise<boolean> {
    return isHalfAdvanced(await this.area());
  }

  /** Tracked and untracked files that exist and are not ignored, with those of submodules. */
  listFiles(): Promise<string[]> {
    return this.inArea(listFiles);
  }

  /** Paths that differ from HEAD, untracked ones included. Writes nothing. */
  edits(): Promise<string[]> {
    return this.inArea(async (area) => editsSince(area, await headOf(area)));
  }

  private async inArea<T>(work: (area: Area) => Promise<T>): Promise<T> {
    const area = await this.area();
    return pastPipes(this.dir, () => work(area));
  }

  private async area(): Promise<Area> {
    const config = [...(await this.repo.worktreeConfig()), ...NO_LFS_DOWNLOADS];
    return { dir: this.dir, gitDir: this.gitDir, env: this.repo.env, config };
  }
}

/** Whether LFS would download from where it does in the user's checkout. */
async function sharesLfsConfig(repo: Repo, commit: string): Promise<boolean> {
  const input = `HEAD:.lfsconfig\n${commit}:.lfsconfig\n`;
  const found = await repo.git(['cat-file', '--batch-check=%(objectname)'], { input });
  const [users, ours] = found.split('\n');
  return ours === users || !!ours?.endsWith(' missing');
}

// Git opens `.gitignore` and its like without a look at what they are, and a named pipe never answers.

const PATIENCE_MS = 1000;

/** A pipe holds no data, so nothing is lost with it. */
function removeIfAwaited(pipe: string): void {
  try {
    const fd = fs.openSync(pipe, fs.constants.O_WRONLY | fs.constants.O_NONBLOCK | fs.constants.O_NOFOLLOW);
    try {
      fs.unlinkSync(pipe);
    } finally {
      fs.closeSync(fd);
    }
  } catch {
    // Opening it in this way fails unless a reader is waiting.
  }
}

async function watch(dir: string, signal: AbortSignal): Promise<void> {
  for (;;) {
    await sleep(PATIENCE_MS, undefined, { signal });
    const args = ['.', '-type', 'p', '-path', '*/.git*', '-print0'];
    // One unreadable folder makes `find` fail, after it has listed the rest.
    const { stdout } = await promisify(execFile)('find', args, { cwd: dir, signal }).catch(
      (failure: { stdout: string }) => failure,
    );
    for (const pipe of stdout.split('\0').filter(Boolean)) removeIfAwaited(`${dir}/${pipe}`);
  }
}

/** Runs git's `work` in `dir`. While that is slow, any pipe that it waits on is removed, and it goes on. */
export async function pastPipes<T>(dir: string, work: () => Promise<T>): Promise<T> {
  const ended = new AbortController();
  watch(dir, ended.signal).catch(() => undefined);
  return work().finally(() => ended.abort());
}
