import { shouldRun } from '../../store/record/state';
import * as remote from '../cluster/commands';
import { RemoteSession } from '../cluster/remote-session';
import type { Context, Result } from '../command';
import { report } from '../report';
import { pauseSession } from '../session/pause';
import { pickSession, type SessionInput } from '../session/pick';

export async function run(context: Context, input: SessionInput): Promise<Result> {
  const elsewhere = await RemoteSession.find(context, input.id);
  if (elsewhere) return remote.pause(context, elsewhere);
  const record = await pickSession(context, input.id);
  if (shouldRun(record.state)) await pauseSession(context, record);
  else context.out.say('It is not running, so there is nothing to pause.');
  return report(context, record);
}
