import type { Context, Result } from '../command';
import { openPublication, publish, type RemoteInput } from '../remote/publish';

export async function run(context: Context, input: RemoteInput): Promise<Result> {
  const publication = await openPublication(context, input);
  const theirs = await publication.remote.look(publication.record.state.branch);
  return { json: await publish(context, publication, theirs.tip) };
}
