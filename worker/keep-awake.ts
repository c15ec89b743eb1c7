import { type ChildProcess, spawn } from 'node:child_process';

/** Each holds its lock for as long as `cat` runs, and that ends with this process, however this one dies. */
const INHIBITORS: Partial<Record<NodeJS.Platform, string[]>> = {
  linux: ['systemd-inhibit', '--what=idle', '--who=tilth', '--why=A session is running', 'cat'],
  darwin: ['caffeinate', '-i', 'cat'],
};

let inhibitor: ChildProcess | undefined;

/** Keeps the machine from idle sleep, where the system offers a way. */
export function keepAwake(wanted: boolean): void {
  const [program, ...args] = INHIBITORS[process.platform] ?? [];
  if (wanted && program) {
    inhibitor ??= spawn(program, args, { stdio: ['pipe', 'ignore', 'ignore'] }).on('error', () => undefined);
  } else {
    inhibitor?.stdin?.destroy();
    inhibitor = undefined;
  }
}
