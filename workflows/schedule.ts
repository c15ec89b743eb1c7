import type { TaskFacts } from '../core/session/record/facts';

type Scheduled = Pick<
  TaskFacts,
  'id' | 'status' | 'settled' | 'dependsOn' | 'inWorkspace' | 'stop' | 'skipRequested'
>;

/** A task that failed or is blocked holds up only its dependants. Any other trouble would meet the next task too. */
const blocksNewTasks = ({ status, stop }: Scheduled): boolean =>
  stop !== null && stop !== 'blocked' && status !== 'failed';

/** Picks the tasks to start now, given those in flight. `tasks` is in the feature's order. */
export function startable<Task extends Scheduled>(
  tasks: Task[],
  inFlight: Set<string>,
  limit: number,
): Task[] {
  const idle = tasks.filter((task) => !inFlight.has(task.id));
  const skips = idle.filter((task) => task.skipRequested && task.stop !== 'error');

  const settled = new Set(tasks.filter((task) => task.settled).map((task) => task.id));
  const firstOpen = tasks.find((task) => !task.settled);
  const isReady = (task: Task): boolean =>
    task.dependsOn?.every((id) => settled.has(id)) ?? task === firstOpen;

  // Another task's commit would take in, or land on top of, unfinished work in the workspace.
  const occupant = tasks.find((task) => task.inWorkspace);
  const able = idle.filter(
    (task) => !task.settled && !task.skipRequested && !task.stop && (occupant ?? task) === task,
  );
  const begun = able.filter((task) => task.status === 'running' || task === occupant);
  const fresh = tasks.some(blocksNewTasks)
    ? []
    : able.filter((task) => !begun.includes(task) && isReady(task));
  return [...skips, ...[...begun, ...fresh].slice(0, Math.max(0, limit - inFlight.size))];
}
