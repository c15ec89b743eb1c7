import { git, type Place } from './run';

export type GitConfig = Map<string, string>;

/** The last value of each key, from git's usual files or from `source`, such as `--blob=HEAD:.gitmodules`. */
export async function readConfig(place: Place, ...source: string[]): Promise<GitConfig> {
  const entries = (await git(place, ['config', ...source, '--list', '-z'])).split('\0').slice(0, -1);
  return new Map(
    entries.map((entry) => {
      const [key = '', ...lines] = entry.split('\n');
      return [key, lines.length > 0 ? lines.join('\n') : 'true'];
    }),
  );
}

/** What a user may have tuned for their own checkout, and would hide changes in a worktree. */
const SEE_EVERY_FILE = [
  'core.sparseCheckout=false',
  'core.splitIndex=false',
  'core.untrackedCache=false',
  'core.ignoreStat=false',
  'core.trustctime=true',
  'core.checkStat=default',
  'core.safecrlf=false',
];

/** Settings for git among files that the model writes. `checkout` is the user's own. */
export async function worktreeConfig(checkout: Place): Promise<string[]> {
  // A filter such as `./clean.sh` or `python -m strip` must find the user's code, not the model's.
  // git-lfs loads no code from its folder, and needs to see the file that it is given.
  const enter = `cd '${checkout.dir.replaceAll("'", "'\\''")}' || exit; `;
  const filters = [...(await readConfig(checkout))]
    .filter(([key, command]) => command && /^filter\.(?!lfs\.).+\.(clean|smudge|process)$/.test(key))
    .map(([key, command]) => `${key}=${enter}${command}`);
  return [...SEE_EVERY_FILE, 'diff.ignoreSubmodules=dirty', ...filters];
}

/** LFS uses only what is on this machine, since a `.lfsconfig` in the worktree could name any server. */
export const NO_LFS_DOWNLOADS = ['lfs.url=file:///dev/null', 'lfs.skipdownloaderrors=true'];
