import * as remote from '../cluster/commands';
import { RemoteSession } from '../cluster/remote-session';
import type { Context, Result } from '../command';
import { report } from '../report';
import { pickSession, type SessionInput } from '../session/pick';

export async function run(context: Context, input: SessionInput): Promise<Result> {
  const elsewhere = await RemoteSession.find(context, input.id);
  if (elsewhere) return remote.status(context, elsewhere);
  return report(context, await pickSession(context, input.id));
}
