import fs from 'node:fs';
import path from 'node:path';
import { TilthError } from '../system/errors';
import { readText } from '../system/files';
import type { Env } from '../system/home';
import { pathsOf, readStatus, treeChanges, treeEntries } from './listings';
import { deleteRefs, setRef } from './refs';
import {
  git,
  gitAgrees,
  type GitConfig,
  GitError,
  gitRecords,
  isRefusal,
  type Place,
  readConfig,
  recordText,
  worktreeConfig,
} from './run';

export interface CommitSpec {
  tree: string;
  parents: string[];
  message: string;
  /** False for scratch commits. Otherwise the user's `commit.gpgsign` decides. */
  sign?: boolean;
  /** For a commit that is made again in someone else's name. */
  author?: { name: string; email: string; date: string };
}

export interface LoggedCommit {
  commit: string;
  subject: string;
  parents: string[];
}

const FALLBACK_NAME = 'Tilth';
const FALLBACK_EMAIL = 'tilth@localhost';

const isOurBranch = (rev: string): boolean => /^refs\/heads\/session\/\d{8}-\d{6}-[0-9a-f]{6}$/.test(rev);

/** commit-tree does not read this setting by itself. */
const wantsSignature = (settings: GitConfig): boolean =>
  /^(true|yes|on|1)$/i.test(settings.get('commit.gpgsign') ?? '');

/** The user's repository, seen from their checkout. */
export class Repo {
  readonly place: Place;
  private forWorktrees: string[] | undefined;

  private constructor(
    readonly root: string,
    readonly gitDir: string,
    readonly commonDir: string,
    readonly env: Env,
  ) {
    this.place = { dir: root, gitDir, env };
  }

  /** `dir` is any folder inside a checkout. */
  static async open(dir: string, env: Env): Promise<Repo> {
    const repo = await Repo.find(dir, env);
    if (repo) return repo;
    throw fs.existsSync(dir)
      ? new TilthError(`${dir} is not a folder in a git checkout.`, {
          hint: 'Run `git init` there, and make a first commit.',
        })
      : new TilthError(`There is no folder ${dir}.`, { hint: 'Check the path, or move the repo back.' });
  }

  static async find(dir: string, env: Env): Promise<Repo | null> {
    if (!fs.existsSync(dir) || !fs.statSync(dir).isDirectory()) return null;
    const args = ['rev-parse', '--path-format=absolute', '--show-toplevel', '--git-dir', '--git-common-dir'];
    try {
      const found = await git({ dir, gitDir: null, env }, args, { env: { LC_ALL: 'C' } });
      const [root = '', gitDir = '', commonDir = ''] = found.split('\n');
      return new Repo(root, gitDir, commonDir, env);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      if (/not a git repository|must be run in a work tree|invalid gitfile/.test(error.words)) return null;
      throw new TilthError(error.message, { details: error.details });
    }
  }

  git(args: string[], options?: { input?: string }): Promise<string> {
    return git(this.place, args, options);
  }

  /** The commit that `rev` names, which may be any text. */
  async resolve(rev: string): Promise<string | null> {
    if (rev.includes('\0')) return null;
    // A session asks for its branch at every turn, and git would only read this same file.
    const loose = isOurBranch(rev) && readText(path.join(this.commonDir, rev));
    if (loose && /^[0-9a-f]{40,}\n$/.test(loose)) return loose.trim();
    const verify = (name: string): Promise<string> =>
      git(this.place, ['rev-parse', '--quiet', '--verify', '--end-of-options', name]);
    try {
      // A suffix would become part of the text that `:/text` searches for.
      const commit = await verify(rev.startsWith(':/') ? rev : `${rev}^{commit}`);
      return /^[0-9a-f]+$/.test(commit) ? commit : null;
    } catch (error) {
      if (isRefusal(error)) return null;
      throw error;
    }
  }

  /** False for an object that `git gc` has pruned. */
  has(object: string): Promise<boolean> {
    return gitAgrees(this.place, ['cat-file', '-e', '--end-of-options', object]);
  }

  treeOf(commit: string): Promise<string> {
    return this.git(['rev-parse', '--verify', '--end-of-options', `${commit}^{tree}`]);
  }

  /** Null when detached. */
  async currentBranch(): Promise<string | null> {
    return (await this.git(['branch', '--show-current'])) || null;
  }

  isAncestor(ancestor: string, of: string): Promise<boolean> {
    return gitAgrees(this.place, ['merge-base', '--is-ancestor', '--end-of-options', ancestor, of]);
  }

  /** `from..to`, oldest first: along first parents, or with the commits that were `merged` in too. */
  async log(from: string, to: string, { merged = false } = {}): Promise<LoggedCommit[]> {
    const flags = [
      merged ? '--topo-order' : '--first-parent',
      '--reverse',
      '--no-commit-header',
      '--format=%H%x00%s%x00%P',
    ];
    const text = await this.git(['rev-list', ...flags, '--end-of-options', `${from}..${to}`, '--']);
    return (text ? text.split('\n') : []).map((line) => {
      const [commit = '', subject = '', parents] = line.split('\0');
      return { commit, subject, parents: parents ? parents.split(' ') : [] };
    });
  }

  /** In the user's checkout. Not even the index is written. */
  async uncommittedPaths(): Promise<string[]> {
    return pathsOf(await readStatus(this.place, 'none'));
  }

  async commitTree({ tree, parents, message, sign = true, author }: CommitSpec): Promise<string> {
    const settings = await readConfig(this.place);
    const signed = sign && wantsSignature(settings);
    const flags = [...(signed ? ['-S'] : []), ...parents.flatMap((parent) => ['-p', parent])];
    const input = `${message.replaceAll('\0', '').trimEnd()}\n`;
    const env = author && {
      GIT_AUTHOR_NAME: author.name,
      GIT_AUTHOR_EMAIL: author.email,
      GIT_AUTHOR_DATE: author.date,
    };
    return git(this.withIdentity(settings), ['commit-tree', ...flags, tree], { input, env });
  }

  /** Throws if commits are to be signed and cannot be. The commit that it tries is left for git to collect. */
  async assertCanSign(): Promise<void> {
    if (!wantsSignature(await readConfig(this.place))) return;
    const tree = await this.git(['mktree'], { input: '' });
    await this.commitTree({ tree, parents: [], message: 'Try the signing key' }).catch((error: unknown) => {
      if (!isRefusal(error)) throw error;
      throw new TilthError('Your git asks for signed commits, and signing fails.', {
        details: error.words.trim().split('\n'),
        hint: 'Nothing can ask for a passphrase here: give the key to ssh-agent or gpg-agent, then resume.',
      });
    });
  }

  /** Replaces any note that `commit` has under `ref`. */
  async setNote(ref: string, commit: string, text: string): Promise<void> {
    const args = ['notes', `--ref=${ref}`, 'add', '--force', '--file=-', commit];
    await git(this.withIdentity(await readConfig(this.place)), args, { input: text });
  }

  /** `expected` is where the ref must be now; null if it must not exist. Being at `target` already is fine. */
  setRef(ref: string, target: string, expected?: string | null): Promise<void> {
    return setRef(this, ref, target, expected);
  }

  /** That ref, or all under it. */
  deleteRefs(prefix: string): Promise<void> {
    return deleteRefs(this, prefix);
  }

  /** A rename gives both of its paths. */
  async changedPaths(from: string, to: string): Promise<string[]> {
    return pathsOf(await treeChanges(this.place, from, to));
  }

  /** `id` stands for the mode and the content. */
  async listTree(tree: string): Promise<{ path: string; id: string }[]> {
    const entries = await treeEntries(this.place, tree);
    return entries.map(({ path, mode, id }) => ({ path: recordText(path), id: `${mode} ${id}` }));
  }

  /** Touches no worktree. With conflicts, the tree holds their markers. */
  async merge(ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
    const flags = ['--write-tree', '-z', '--name-only', '--no-messages'];
    const args = ['merge-tree', ...flags, '--end-of-options', ours, theirs];
    const [tree, ...conflicts] = await gitRecords(this.place, args, { allow: 1 });
    if (!tree) throw new GitError('merge-tree', 1, `${ours} and ${theirs} are not both commits`);
    return { tree, conflicts: conflicts.map(recordText) };
  }

  /** Read once, since every snapshot needs it. */
  async worktreeConfig(): Promise<string[]> {
    return (this.forWorktrees ??= await worktreeConfig(this.place));
  }

  /** `author.name`, `GIT_AUTHOR_NAME` and their like still win over this. */
  private withIdentity(settings: GitConfig): Place {
    const config = [
      `user.name=${settings.get('user.name') || FALLBACK_NAME}`,
      `user.email=${settings.get('user.email') || this.env.EMAIL || FALLBACK_EMAIL}`,
    ];
    return { ...this.place, config };
  }
}

// Making a change again on another commit, as `git cherry-pick` would, with no worktree.

export interface Replayed {
  /** With conflicts, it holds their markers. */
  tree: string;
  conflicts: string[];
}

/** Applies the change from the commit `base` to `tree`, and nothing else, on `onto`. */
export async function replay(repo: Repo, base: string, tree: string, onto: string): Promise<Replayed> {
  const onBase = (files: string): Promise<string> =>
    repo.commitTree({ tree: files, parents: [base], message: 'Replay', sign: false });
  // If `onto` has dropped `base`, a merge would start from an older commit and bring back what was dropped.
  const ours = (await repo.isAncestor(base, onto)) ? onto : await onBase(await repo.treeOf(onto));
  return repo.merge(ours, await onBase(tree));
}

/** The same commit, with its author and message, on `onto`. Null if it conflicts there. */
export async function cherryPick(
  repo: Repo,
  { commit, parents }: LoggedCommit,
  onto: string,
): Promise<string | null> {
  const [parent = commit, ...merged] = parents;
  const { tree, conflicts } = await replay(repo, parent, await repo.treeOf(commit), onto);
  if (conflicts.length > 0) return null;
  const format = '--format=%an%x00%ae%x00%aI%x00%B';
  const shown = await repo.git(['rev-list', '--max-count=1', '--no-commit-header', format, commit, '--']);
  const [name = '', email = '', date = '', message = ''] = shown.split('\0');
  return repo.commitTree({ tree, parents: [onto, ...merged], message, author: { name, email, date } });
}
