// The supervisor's process. `launch.ts` starts it, with its options as one JSON argument.
import { messageOf } from '../../core/system/errors';
import { log } from './files';
import { Supervisor, type SupervisorOptions } from './supervisor';

const options = JSON.parse(String(process.argv[2])) as SupervisorOptions;
const supervisor = new Supervisor(options);

for (const name of ['SIGTERM', 'SIGINT']) process.on(name, () => void supervisor.stop(name));
process.on('SIGUSR2', () => void supervisor.turnOnUi());
process.on('uncaughtException', (error) => log(options.home, `Fault: ${error.stack}`));

supervisor.start().catch((error: unknown) => {
  process.stderr.write(messageOf(error), () => process.exit(1));
});
