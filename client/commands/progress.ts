import { TilthError } from '../../store/errors';
import { parseHandle } from '../../store/record/errands';
import type { Context, Result } from '../command';
import { reportAccept } from '../landing/accept-report';
import { printCheck, reportDone } from '../landing/done-report';
import { pickSession } from '../session/pick';
import { styled } from '../terminal';

/** In place of a handle it takes a session, and reads that session's latest `done`. */
export async function run(context: Context, { handle }: { handle?: string }): Promise<Result> {
  const { out } = context;
  const named = parseHandle(handle ?? '');
  const record = await pickSession(context, named?.session ?? handle);
  const errand = record.state.errands.findLast((each) =>
    named ? each.handle === handle : each.kind === 'done',
  );
  if (!errand) {
    throw new TilthError(`Session ${record.id} has no run ${named ? handle : 'of `done`'}.`, {
      hint: `\`tilth status ${record.id}\` shows its Proof, and \`tilth done ${record.id}\` renews it.`,
    });
  }
  out.say(styled('bold', errand.handle));
  if (errand.kind === 'accept') return { json: reportAccept(context, record, errand) };
  for (const check of errand.checks) printCheck(out, record, check);
  return { json: await reportDone(context, record, errand) };
}
