import { reset } from '../../core/session/cleanup/cleanse';
import { openSubject, remainsOf } from '../../core/session/cleanup/remains';
import { openJob } from '../../core/session/record/jobs';
import { TilthError } from '../../core/system/errors';
import type { Context, Result } from '../command';
import { cleanupJson, closeSession, endWorkflow, printCleanup, printPlan } from '../session/cleanup';
import { pickSessionId, type SessionInput } from '../session/pick';
import { workerIsAlive } from '../session/service';

export async function run(context: Context, input: SessionInput & { yes?: boolean }): Promise<Result> {
  const { home, env, cwd, out } = context;
  const subject = await openSubject(home, await pickSessionId(context, input.id), env, cwd);
  const { id, record } = subject;
  await printPlan(out, 'reset', subject, await remainsOf(subject));
  await out.confirm('Reset it?', input.yes);

  if (record?.exists) {
    record.refresh();
    // Cut half-way, it could leave the user's checkout behind its branch.
    if (openJob(record.state)?.kind === 'accept' && workerIsAlive(context)) {
      throw new TilthError(`Session ${id} is being landed.`, {
        hint: `\`tilth accept ${id}\` sees that to its end.`,
      });
    }
    await closeSession(context, record, 'reset');
  }
  const cleanup = await reset(home, subject);
  await endWorkflow(context, id, 'reset');
  printCleanup(out, cleanup);
  return { json: { id, ...cleanupJson(cleanup) } };
}
