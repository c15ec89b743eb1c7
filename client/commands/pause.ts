import { shouldRun } from '../../store/record/state';
import type { Context, Result } from '../command';
import { report } from '../report';
import { pauseSession } from '../session/pause';
import { pickSession, type SessionInput } from '../session/pick';

export async function run(context: Context, input: SessionInput): Promise<Result> {
  const record = await pickSession(context, input.id);
  if (shouldRun(record.state)) await pauseSession(context, record);
  else context.out.say('It is not running, so there is nothing to pause.');
  return report(context, record);
}
