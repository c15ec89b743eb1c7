import { parseHandle } from '../../core/session/record/jobs';
import { TilthError } from '../../core/system/errors';
import type { Context, Result } from '../command';
import { printCheck, reportAccept, reportDone } from '../session/jobs';
import { pickSession } from '../session/pick';
import { styled } from '../terminal';

/** In place of a handle it takes a session, and reads that session's latest `done`. */
export async function run(context: Context, { handle }: { handle?: string }): Promise<Result> {
  const { out } = context;
  const named = parseHandle(handle ?? '');
  const record = await pickSession(context, named?.session ?? handle);
  const job = record.state.jobs.findLast((each) => (named ? each.handle === handle : each.kind === 'done'));
  if (!job) {
    throw new TilthError(`Session ${record.id} has no run ${named ? handle : 'of `done`'}.`, {
      hint: `\`tilth status ${record.id}\` shows its Proof, and \`tilth done ${record.id}\` renews it.`,
    });
  }
  out.say(styled('bold', job.handle));
  if (job.kind === 'accept') return { json: reportAccept(context, record, job) };
  for (const check of job.checks) printCheck(out, record, check);
  return { json: await reportDone(context, record, job) };
}
