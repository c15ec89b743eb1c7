import fs from 'node:fs';
import path from 'node:path';
import { TilthError } from '../errors';
import { isInside } from '../files';
import * as admin from './admin-dir';
import { advance, checkOut, originOf, restore } from './checkout';
import { NO_LFS_DOWNLOADS } from './config';
import { writeHead } from './head';
import { editedSubmodules, editsSince, headOf, listFiles } from './inspect';
import { dropCache, installIndex, withIndex, type Area } from './private-index';
import type { Repo } from './repo';
import { git } from './run';
import { takeSnapshot, type Snapshot } from './snapshot';
import { mendGitFiles } from './submodules';

/**
 * A linked worktree. Its files are the model's to write, `.git` included, and this git runs outside
 * the sandbox, so nothing here takes a git dir, a setting or a program from them.
 */
export class Worktree {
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
  async git(args: string[], options?: { input?: string }): Promise<string> {
    return git(await this.area(), args, options);
  }

  /** The working files as a tree: those of the commit `base`, and all others that are not ignored. */
  async snapshot(base: string): Promise<Snapshot> {
    return takeSnapshot(await this.area(), this.repo.commonDir, base);
  }

  /** Those with edits, untracked files or a moved HEAD, none of which a snapshot shows. */
  async editedSubmodules(base: string): Promise<string[]> {
    return editedSubmodules(await this.area(), base);
  }

  /** Makes the unignored files exactly `tree`: nested repos and edits in submodules go too. */
  async restore(base: string, tree: string): Promise<void> {
    return restore(await this.area(), originOf(this.repo), base, tree);
  }

  /** Moves HEAD, the branch and the index, and mends git's own state. Working files stay as they are. */
  async setHead(commit: string, branch: string | null): Promise<void> {
    if (branch !== null) await this.repo.setRef(`refs/heads/${branch}`, commit);
    const area = await this.area();
    await writeHead(area, commit, branch);
    await withIndex(area, commit, async (own) => installIndex(own, commit));
    await mendGitFiles(area, commit);
  }

  /** Moves the files and the index, not HEAD. Unrelated edits stay; one that is in the way is a refusal. */
  async advance(from: string, to: string): Promise<void> {
    return advance(await this.area(), originOf(this.repo), from, to);
  }

  /** Tracked and untracked files that exist and are not ignored, with those of submodules. */
  async listFiles(): Promise<string[]> {
    return listFiles(await this.area());
  }

  /** Paths that differ from HEAD, untracked ones included. Writes nothing. */
  async edits(): Promise<string[]> {
    const area = await this.area();
    return editsSince(area, await headOf(area));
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
