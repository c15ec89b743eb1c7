import type { Task } from './model';
import { compareTaskIds, parseTaskId, taskKey } from './task-id';

type Node = Pick<Task, 'id' | 'dependsOn'>;

/**
 * Returns the tasks that each task waits for directly. One without `depends_on` waits for all before it.
 * Listing those back to the last task of that kind says the same, and keeps the graph linear in size.
 */
export function directWaits(tasks: Node[]): Map<string, string[]> {
  const waits = new Map<string, string[]>();
  let since: string[] = [];
  for (const { id, dependsOn } of tasks) {
    waits.set(id, dependsOn ?? since);
    if (dependsOn) since.push(id);
    else since = [id];
  }
  return waits;
}

/** Returns each cycle as the ids along it, with the first again at the end. No task is in two cycles. */
function findCycles(tasks: Node[]): string[][] {
  const waits = directWaits(tasks);
  const seen = new Set<string>();
  const reported = new Set<string>();
  const trail = new Set<string>();
  const cycles: string[][] = [];
  const visit = (id: string): void => {
    if (trail.has(id) && !reported.has(id)) {
      const cycle = [...trail].slice([...trail].indexOf(id));
      if (!cycle.some((member) => reported.has(member))) cycles.push([...cycle, id]);
      for (const member of cycle) reported.add(member);
    }
    if (seen.has(id)) return;
    seen.add(id);
    trail.add(id);
    waits.get(id)?.forEach(visit);
    trail.delete(id);
  };
  for (const { id } of tasks) visit(id);
  return cycles;
}

/**
 * Puts the tasks in order and spells each dependency as that task's own id.
 * `unreadIds` name the files that could not be read, so that they are not also reported as unknown.
 */
export function linkTasks(read: Task[], unreadIds: string[]): { tasks: Task[]; problems: string[] } {
  const problems: string[] = [];
  const byKey = new Map<string, Task>();
  for (const task of read.toSorted((a, b) => compareTaskIds(a.id, b.id))) {
    const twin = byKey.get(taskKey(task.id));
    if (twin) problems.push(`${task.file}: has the duplicate id ${task.id}, which ${twin.file} has too.`);
    else byKey.set(taskKey(task.id), task);
  }

  const unread = new Set(unreadIds.map(taskKey));
  const resolve = (typed: string, { file }: Task): string[] => {
    const target = byKey.get(taskKey(typed));
    if (target) return [target.id];
    if (!parseTaskId(typed)) {
      problems.push(`${file}: depends on "${typed}", which is no task id. Write [T-001], or [] for none.`);
    } else if (!unread.has(taskKey(typed))) {
      problems.push(`${file}: depends on the unknown task ${typed}.`);
    }
    return [];
  };
  const tasks = [...byKey.values()].map((task) => ({
    ...task,
    dependsOn: task.dependsOn && [...new Set(task.dependsOn.flatMap((typed) => resolve(typed, task)))],
  }));

  for (const cycle of findCycles(tasks)) {
    const members = cycle.map((id) => byKey.get(taskKey(id)));
    const implicit = members.find((task) => task?.dependsOn === null);
    const why = implicit ? ` ${implicit.id} has no depends_on, so it waits for every task before it.` : '';
    problems.push(`${members[0]?.file}: is in a dependency cycle, ${cycle.join(' -> ')}.${why}`);
  }
  return { tasks, problems };
}
