import type { Context, Result } from '../command';
import { printHeading } from '../report';
import { ensureRunning } from '../session/service';
import { createSession, type StartInput } from '../session/start';
import { watch } from '../watch/watch';

export async function run(context: Context, input: StartInput): Promise<Result> {
  const record = await createSession(context, input);
  printHeading(context.out, record.state);
  return watch(context, record, { going: ensureRunning(context, record.id), pauseOnInterrupt: true });
}
