import type { Task } from './model';
import { findCycles } from './task-graph';
import { compareTaskIds, parseTaskId, taskKey } from './task-id';

/**
 * Puts the tasks in order and spells each dependency as that task's own id.
 * `unreadIds` are those of files that failed already, which are not reported again as unknown.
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
