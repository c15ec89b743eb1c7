import type { Context, Result } from '../command';
import { printHeading } from '../report';
import { pickSession, type SessionInput } from '../session/pick';
import { watch } from '../watch/watch';

export async function run(context: Context, input: SessionInput): Promise<Result> {
  const record = await pickSession(context, input.id);
  printHeading(context.out, record.state);
  return watch(context, record, { pauseOnInterrupt: false });
}
