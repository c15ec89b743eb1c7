// The files of a worktree that was deleted, as far as the record can tell them.
import path from 'node:path';
import { z } from 'zod';
import { type PrivateIndex, withIndex } from '../git/private-index';
import type { Repo } from '../git/repo';
import { git, gitAgrees, gitBytes, isRefusal } from '../git/run';
import type { Call } from '../record/events';
import type { Work } from '../record/state';

const Edit = z.union([
  z.object({ path: z.string(), content: z.string() }),
  z.object({ path: z.string(), old_string: z.string(), new_string: z.string() }),
]);

const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

function replaced(before: string, old: string, replacement: string): string | null {
  const endings = (text: string): string => (before.includes('\r\n') ? text.replace(/\r?\n/g, '\r\n') : text);
  const pieces = before.split(endings(asBytes(old)));
  return pieces.length === 2 ? pieces.join(endings(asBytes(replacement))) : null;
}

/** False if the file is not there to edit, as with an ignored one or one behind a link. */
async function redo(index: PrivateIndex, dir: string, call: Call): Promise<boolean> {
  const edit = Edit.parse(call.args);
  const file = path.relative(dir, path.resolve(dir, edit.path));
  const listed = await git(index, ['ls-files', '--stage', '--', `:(literal)${file}`]);
  const [mode = '100644', blob] = listed ? listed.split(' ') : [];
  if (!mode.startsWith('100')) return false;
  const before = blob ? (await gitBytes(index, ['cat-file', 'blob', blob])).toString('latin1') : '';
  const after =
    'content' in edit ? asBytes(edit.content) : replaced(before, edit.old_string, edit.new_string);
  if (after === null) return false;
  const written = await git(index, ['hash-object', '-w', '--stdin'], { input: Buffer.from(after, 'latin1') });
  await git(index, ['update-index', '--add', '--cacheinfo', mode, written, file]);
  return true;
}

/** The last snapshot with the file tools' calls since. `lost` names the files whose edits could not be made again. */
export async function recordedFiles(
  repo: Repo,
  dir: string,
  base: string,
  { snapshot, editsSince }: Work,
): Promise<{ tree: string; lost: string[] }> {
  const area = { ...repo.place, gitDir: repo.commonDir };
  const start = snapshot && (await gitAgrees(area, ['cat-file', '-e', snapshot])) ? snapshot : base;
  return withIndex(area, start, async (index) => {
    const lost = new Set<string>();
    for (const call of editsSince) {
      const made = await redo(index, dir, call).catch((error: unknown) => {
        if (!isRefusal(error)) throw error;
      });
      if (!made) lost.add(String(call.args.path));
    }
    return { tree: await git(index, ['write-tree']), lost: [...lost] };
  });
}
