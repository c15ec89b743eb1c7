// Each submodule of a worktree has a clone under `modules/<path>` in the git dir above it, and is only ever reached
// through that: `git submodule` would follow their `.git` files, and edit the user's config.
import fs from 'node:fs';
import path from 'node:path';
import { messageOf, TilthError } from '../system/errors';
import { fromByteString } from '../text/bytes';
import { isRealDir, removeFolder, writeGitFile } from './admin-dir';
import { GITLINK, treeEntries } from './listings';
import { type Area, git, gitAgrees, type GitConfig, type Place, readConfig, unlessRefusal } from './run';

export interface Submodule {
  path: string;
  commit: string;
  area: Area;
}

/** Returns the submodules of `tree` whose folder is there. */
export async function submodulesOf(area: Area, tree: string): Promise<Submodule[]> {
  const gitlinks = (await treeEntries(area, tree, '-d')).filter(({ mode }) => mode === GITLINK);
  return gitlinks.flatMap(({ path: rawPath, id }) => {
    const at = fromByteString(rawPath);
    const inner = { ...area, dir: path.join(area.dir, at), gitDir: path.join(area.gitDir, 'modules', at) };
    return isRealDir(inner.dir) ? { path: at, commit: id, area: inner } : [];
  });
}

/** Returns the submodules of a worktree that is checked out, where it takes no git to tell that there are none. */
export async function knownSubmodules(area: Area, tree: string): Promise<Submodule[]> {
  const signs = [path.join(area.gitDir, 'modules'), path.join(area.dir, '.gitmodules')];
  return signs.some((sign) => fs.existsSync(sign)) ? submodulesOf(area, tree) : [];
}

export function isCloned({ area }: Submodule): boolean {
  return fs.existsSync(path.join(area.gitDir, 'index'));
}

/** Points the `.git` of `area` and of every submodule in it back to its git dir. */
export async function mendGitFiles(area: Area, commit: string): Promise<void> {
  await writeGitFile(area.dir, area.gitDir);
  for (const submodule of (await knownSubmodules(area, commit)).filter(isCloned)) {
    await mendGitFiles(submodule.area, submodule.commit);
  }
}

/** An origin describes the repo that holds a submodule, from sources that the model cannot write. */
export interface Origin {
  /** The user's working copy of it, which may not exist. */
  checkout: string;
  /** The `modules/` of these git dirs may hold the user's copies of its submodules. */
  gitDirs: string[];
  /** Its config and its `HEAD:.gitmodules` are read here. */
  place: Place;
  /** Whether that is a clone of our own, and not the user's repo. */
  isOurs?: boolean;
}

/**
 * Gets a submodule's commit from the user's local copies, or else from the URL that their checkout names. Returns
 * null if nothing says where the submodule comes from, or the user has it turned off.
 */
export async function obtainSubmodule(
  parent: Origin,
  at: string,
  area: Area,
  commit: string,
): Promise<Origin | null> {
  const settings = await readSettings(parent.place);
  const key = [...settings].find(([key, value]) => /^submodule\..+\.path$/.test(key) && value === at)?.[0];
  const name = key?.slice('submodule.'.length, -'.path'.length) ?? at;
  const checkout = path.join(parent.checkout, at);
  const gitDirs = parent.gitDirs.map((gitDir) => path.join(gitDir, 'modules', name));
  const origin = { checkout, gitDirs: [...gitDirs, path.join(checkout, '.git')], place: area, isOurs: true };
  const url = settings.get(`submodule.${name}.url`);
  // Without these settings git takes the submodule for uninitialised, and `git submodule update --init` fails on the
  // read-only config.
  if (parent.isOurs && url && !settings.has(`submodule.${name}.active`)) {
    await git(parent.place, ['config', '--', `submodule.${name}.url`, url]);
    await git(parent.place, ['config', '--', `submodule.${name}.active`, 'true']);
  }

  if (await has(area, commit)) return origin;
  for (const copy of origin.gitDirs.filter((gitDir) => fs.existsSync(gitDir))) {
    // A copy that lacks the commit is no failure yet: the next source may have it.
    await fetchFrom(copy, area, commit).catch(unlessRefusal);
    if (await has(area, commit)) return origin;
  }

  if (!url || settings.get(`submodule.${name}.update`) === 'none') return null;
  const remote = resolveUrl(url, settings.get('remote.origin.url') ?? parent.checkout);
  // As in `git submodule`, a URL from a repo's files may use only the safe protocols.
  await fetchFrom(remote, area, commit, { GIT_PROTOCOL_FROM_USER: '0' }).catch((error: unknown) => {
    const cause = messageOf(error).replace(/\/\/[^/@\s]+@/g, '//');
    throw new TilthError(`The submodule ${checkout} has no commit ${commit}, and ${cause}`, {
      hint: 'Run `git submodule update --init --recursive` in your checkout, then try again.',
      kind: 'remote',
    });
  });
  return origin;
}

async function readSettings(place: Place): Promise<GitConfig> {
  const declares = await gitAgrees(place, ['rev-parse', '--quiet', '--verify', 'HEAD:.gitmodules']);
  const declared = declares ? await readConfig(place, '--blob=HEAD:.gitmodules') : [];
  return new Map([...declared, ...(await readConfig(place))]);
}

/** A URL that starts with `./` or `../` is relative to that of the repo above. */
export function resolveUrl(url: string, above: string): string {
  const [, host = '', folder = ''] = /^(\w+:\/\/[^/]*|[^/]+:)?(.*)$/s.exec(above) ?? [];
  return /^\.\.?\//.test(url) ? host + path.posix.join(folder, url) : url;
}

async function has(area: Area, commit: string): Promise<boolean> {
  return fs.existsSync(area.gitDir) && gitAgrees(area, ['cat-file', '-e', commit]);
}

async function fetchFrom(source: string, area: Area, commit: string, env = {}): Promise<void> {
  const outside = { ...area, dir: path.dirname(area.gitDir) };
  if (!fs.existsSync(area.gitDir)) {
    const staged = `${area.gitDir}.cloning`;
    await removeFolder(staged);
    fs.mkdirSync(outside.dir, { recursive: true });
    const flags = ['--quiet', '--no-checkout', '--template=', '--origin=origin'];
    const lfs = path.join(source, 'lfs');
    if (path.isAbsolute(lfs) && fs.existsSync(lfs)) flags.push(`--config=lfs.storage=${lfs}`);
    await git({ ...outside, gitDir: null }, ['clone', ...flags, '--', source, staged], { env });
    fs.renameSync(path.join(staged, '.git'), area.gitDir);
    await removeFolder(staged);
  }
  if (await has(area, commit)) return;
  await git(outside, ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', '--', source, commit], {
    env,
  });
}
