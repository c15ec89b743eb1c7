import { git } from '../../core/git/run';
import { TilthError } from '../../core/system/errors';
import type { Env } from '../../core/system/home';
import { examine, type Finding } from './finding';

/** The first with `merge-tree --write-tree` and `ls-files --format`. */
const OLDEST = '2.38';

export function checkGit(env: Env): Promise<Finding> {
  return examine('git', async () => {
    const said = await git({ dir: '/', gitDir: null, env }, ['version']);
    const version = /\d+(\.\d+)+/.exec(said)?.[0] ?? said;
    if (version.localeCompare(OLDEST, 'en', { numeric: true }) < 0) {
      throw new TilthError(`git ${version} is too old.`, { hint: `Install git ${OLDEST} or newer.` });
    }
    return { summary: `Version ${version}.` };
  });
}
