import { clusterAddress } from '../../core/inputs/settings/environment';
import { stopService } from '../../worker/service/control';
import type { Context, Result } from '../command';

export async function run({ home, env, out }: Context): Promise<Result> {
  out.setFooter('Stopping. Model calls in flight have up to 10 s to finish.');
  const stopped = await stopService(home);
  out.setFooter('');
  out.say(
    stopped
      ? 'The local service has stopped. Running sessions go on at the next `tilth up` or `tilth resume`.'
      : 'The local service is not running.',
  );
  const cluster = clusterAddress(env);
  if (cluster)
    out.say(`The cluster at ${cluster} is left alone. Stop a \`tilth worker\` with Ctrl-C or SIGTERM.`);
  return { json: { stopped } };
}
