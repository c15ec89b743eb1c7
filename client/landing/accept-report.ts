// A run of `accept`, as `accept` and `progress` give it.
import fs from 'node:fs';
import { hasLanded } from '../../core/session/record/jobs';
import type { SessionRecord } from '../../core/session/record/session-record';
import type { AcceptJob } from '../../core/session/record/state';
import { shellWord, shortSha } from '../../core/text/format';
import type { Context } from '../command';
import { styled } from '../terminal';
import { isAtWork } from './job';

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

function unfinished(context: Context, id: string, job: AcceptJob): string[] {
  const again = `\`tilth accept ${id}\``;
  if (isAtWork(context, job)) return ['It is still at work.'];
  if (!job.ended) return [`It stopped without finishing. Finish it with ${again}.`];
  if (!job.failure) return [];
  const cause = job.failure.detail?.replaceAll('\n', ' ') ?? '';
  return [hasLanded(job) ? `${cause} Then finish with ${again}.` : cause];
}

export function reportAccept(context: Context, { id, state }: SessionRecord, job: AcceptJob): AcceptReport {
  const { out } = context;
  const { commit, target } = job.approval;
  const landed = hasLanded(job);
  const remaining = [...job.remaining, ...unfinished(context, id, job)];
  if (landed) out.say(styled('green', `Landed ${shortSha(commit)} on ${target}`), `, from session ${id}.`);
  else if (job.ended) out.say(styled('red', `Session ${id} did not land.`), ' Nothing was changed.');
  else out.say(`Session ${id} is approved for ${target}.`);
  if (job.passed.includes('note')) out.say(`  Its Proof: git notes --ref=tilth show ${shortSha(commit)}`);
  if (landed && state.archived) out.say('  The session is archived.');
  if (!fs.existsSync(context.cwd)) out.say(`  This folder is gone with it: cd ${shellWord(state.source)}`);
  for (const line of remaining) out.say('  ', styled('yellow', line));
  return { id, handle: job.handle, landed, commit, target, root: state.source, remaining };
}
