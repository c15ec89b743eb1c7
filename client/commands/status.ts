import type { Context, Result } from '../command';
import { report } from '../report';
import { pickSession, type SessionInput } from '../session/pick';

export async function run(context: Context, input: SessionInput): Promise<Result> {
  return report(context, await pickSession(context, input.id));
}
