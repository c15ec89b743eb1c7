import { readText } from '../../system/files';
import { LedgerEntry } from './events';
import type { SessionPaths } from './paths';
import type { TaskState } from './state';

function entryOn(line: string): LedgerEntry[] {
  try {
    return [LedgerEntry.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}

/** Every case and verdict of a task, oldest first. Those of Tilth 0.2 have no step, and are in the file alone. */
export function ledgerOf(paths: SessionPaths, task: TaskState): LedgerEntry[] {
  const onFile = (readText(paths.ledger(task.id)) ?? '').split('\n').flatMap(entryOn);
  return [...onFile.filter((entry) => !entry.step), ...task.ledger];
}
