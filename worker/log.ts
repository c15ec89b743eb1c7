// The worker's log: one line of JSON for each event, the SDK's own warnings among them.
import { DefaultLogger, Runtime } from '@temporalio/worker';
import type { Log } from '../core/session/dependencies';
import { messageOf } from '../core/system/errors';

/** The normal end of a step that the workflow has let go of. */
const HARMLESS = /^Activity not found on completion/;

export const log: Log = (event, fields) => {
  process.stderr.write(`${JSON.stringify({ ts: new Date().toISOString(), event, ...fields })}\n`);
};

export function installRuntime(): void {
  const logger = new DefaultLogger('WARN', ({ level, message, meta }) => {
    if (HARMLESS.test(message)) return;
    log('temporal', {
      level,
      message,
      session: meta?.workflowId,
      error: meta?.error && messageOf(meta.error),
    });
  });
  // Signals are ours to handle: steps drain before the SDK is told.
  Runtime.install({
    logger,
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: 'WARN', forward: {} } },
  });
}
