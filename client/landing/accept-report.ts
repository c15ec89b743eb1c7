// A run of `accept`, as `accept` and `progress` give it.
import fs from 'node:fs';
import { shellWord, shortSha } from '../../store/format';
import { type AcceptErrand, hasLanded } from '../../store/record/errands';
import type { SessionRecord } from '../../store/record/session-record';
import type { Context } from '../command';
import { styled } from '../terminal';
import { isAtWork } from './errand';

export interface AcceptReport {
  id: string;
  /** Null for a dry run. */
  handle: string | null;
  landed: boolean;
  commit: string;
  target: string;
  /** The checkout that the session came from. */
  root: string;
  /** What is left to do, or what stood in the way. */
  remaining: string[];
}

function unfinished(context: Context, id: string, errand: AcceptErrand): string[] {
  const again = `\`tilth accept ${id}\``;
  if (isAtWork(context, errand)) return ['It is still at work.'];
  if (!errand.ended) return [`It stopped without finishing. Finish it with ${again}.`];
  if (!errand.trouble) return [];
  const cause = errand.trouble.detail?.replaceAll('\n', ' ') ?? '';
  return [hasLanded(errand) ? `${cause} Then finish with ${again}.` : cause];
}

export function reportAccept(
  context: Context,
  { id, state }: SessionRecord,
  errand: AcceptErrand,
): AcceptReport {
  const { out } = context;
  const { commit, target } = errand.approval;
  const landed = hasLanded(errand);
  const remaining = [...errand.remaining, ...unfinished(context, id, errand)];
  if (landed) out.say(styled('green', `Landed ${shortSha(commit)} on ${target}`), `, from session ${id}.`);
  else if (errand.ended) out.say(styled('red', `Session ${id} did not land.`), ' Nothing was changed.');
  else out.say(`Session ${id} is approved for ${target}.`);
  if (errand.passed.includes('note')) out.say(`  Its Proof: git notes --ref=tilth show ${shortSha(commit)}`);
  if (landed && state.archived) out.say('  The session is archived.');
  if (!fs.existsSync(context.cwd)) out.say(`  This folder is gone with it: cd ${shellWord(state.source)}`);
  for (const line of remaining) out.say('  ', styled('yellow', line));
  return { id, handle: errand.handle, landed, commit, target, root: state.source, remaining };
}
