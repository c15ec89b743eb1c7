import { Repo } from '../../core/git/repo';
import { isLanded, listRecoveries, type Recovery } from '../../core/session/cleanup/recovery';
import { rescuedFolders } from '../../core/session/cleanup/rescue';
import { counted } from '../../core/text/format';
import type { Context, Result } from '../command';
import { styled, type Terminal } from '../terminal';

/** An id of this length stays unique for as long as somebody keeps the line. */
const abbreviated = (commit: string): string => commit.slice(0, 12);

function print(out: Terminal, recovery: Recovery, uncommitted: string[]): void {
  const { ref, subject, savedAt, tip, parts } = recovery;
  out.say(styled('bold', ref), styled('dim', `  ${new Date(savedAt).toLocaleString()}  ${subject}`));
  const files = [counted(uncommitted.length, 'uncommitted file'), `git diff ${abbreviated(tip)} ${ref}`];
  out.table(
    [
      ["the branch's tip", `git log ${abbreviated(tip)}`],
      ...(uncommitted.length > 0 ? [files] : []),
      ...parts.map(({ name, commit }) => [name, `git show ${abbreviated(commit)}`]),
    ],
    '  ',
  );
}

/** A line each, so that they do not bury the work that is nowhere else. */
function printLanded(out: Terminal, recoveries: Pick<Recovery, 'ref' | 'parts'>[]): void {
  if (recoveries.length > 0)
    out.say('These have landed, and add at most files that a check or a landing displaced:');
  const shown = (parts: Recovery['parts']): string =>
    parts.map(({ commit }) => `git show ${abbreviated(commit)}`).join('; ');
  out.table(
    recoveries.map(({ ref, parts }) => [styled('dim', ref), styled('dim', shown(parts))]),
    '  ',
  );
}

export async function run({ home, env, cwd, out }: Context): Promise<Result> {
  const repo = await Repo.open(cwd, env);
  const recoveries = [];
  for (const recovery of await listRecoveries(repo)) {
    const { ref, id, commit, tip, savedAt, parts } = recovery;
    const uncommitted = await repo.changedPaths(tip, commit);
    const landed = await isLanded(repo, recovery);
    if (!landed) print(out, recovery, uncommitted);
    recoveries.push({ ref, session_id: id, saved_at: savedAt, commit, tip, uncommitted, parts, landed });
  }
  printLanded(
    out,
    recoveries.filter(({ landed }) => landed),
  );
  out.say(
    recoveries.length > 0
      ? '\nGo on from a ref or commit with `tilth start <dir> --from <ref>`, or copy files out with `git restore --source <ref> -- <path>`.\nDiscard one with `git update-ref -d <ref>`.'
      : `No clean-up has saved work in ${repo.root}.`,
  );
  const rescued = rescuedFolders(home);
  for (const dir of rescued) out.say(`Files that git could not save are in ${dir}`);
  return { json: { recoveries, rescued } };
}
