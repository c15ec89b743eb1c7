// The files of a worktree that was deleted, as far as the record can tell them.
import { type PrivateIndex, withIndex } from '../../git/private-index';
import type { Repo } from '../../git/repo';
import { git, gitBytes, unlessRefusal } from '../../git/run';
import { RecordedEdit, replayEdit } from '../record/file-edits';
import { lacksKey } from '../record/masking';
import type { Work } from '../record/state';

/** False if the file is not there to edit, as with an ignored one, or the edit cannot be had. */
async function redo(index: PrivateIndex, edit: RecordedEdit): Promise<boolean> {
  const { file } = edit.writes;
  const listed = await git(index, ['ls-files', '--stage', '--', `:(literal)${file}`]);
  const [mode = '100644', blob] = listed ? listed.split(' ') : [];
  if (!mode.startsWith('100') || lacksKey(edit)) return false;
  const after = replayEdit(edit, blob ? await gitBytes(index, ['cat-file', 'blob', blob]) : null);
  if (!after) return false;
  const written = await git(index, ['hash-object', '-w', '--stdin'], { input: after });
  await git(index, ['update-index', '--add', '--cacheinfo', mode, written, file]);
  return true;
}

/** The last snapshot with the file tools' calls since. `lost` names the files whose edits could not be made again. */
export async function recordedFiles(
  repo: Repo,
  base: string,
  { snapshot, editsSince }: Work,
): Promise<{ tree: string; lost: string[] }> {
  const area = { ...repo.place, gitDir: repo.commonDir };
  const start = snapshot && (await repo.has(snapshot)) ? snapshot : base;
  return withIndex(area, start, async (index) => {
    const lost = new Set<string>();
    for (const edit of editsSince.map((call) => RecordedEdit.parse(call))) {
      const made = await redo(index, edit).catch(unlessRefusal);
      if (!made) lost.add(edit.writes.file);
    }
    return { tree: await git(index, ['write-tree']), lost: [...lost] };
  });
}
