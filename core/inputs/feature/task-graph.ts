import type { Task } from './model';

type Node = Pick<Task, 'id' | 'dependsOn'>;

/**
 * The tasks that each one waits for directly. One without `depends_on` waits for all before it;
 * listing those back to the last task of that kind says the same, and keeps the graph linear in size.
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

/** Each cycle as the ids along it, with the first again at the end. No task is in two of them. */
export function findCycles(tasks: Node[]): string[][] {
  const waits = directWaits(tasks);
  const seen = new Set<string>();
  const reported = new Set<string>();
  const trail: string[] = [];
  const onTrail = new Set<string>();
  const cycles: string[][] = [];
  const visit = (id: string): void => {
    if (onTrail.has(id) && !reported.has(id)) {
      const cycle = trail.slice(trail.indexOf(id));
      if (!cycle.some((member) => reported.has(member))) cycles.push([...cycle, id]);
      for (const member of cycle) reported.add(member);
    }
    if (seen.has(id)) return;
    seen.add(id);
    trail.push(id);
    onTrail.add(id);
    waits.get(id)?.forEach(visit);
    trail.pop();
    onTrail.delete(id);
  };
  for (const { id } of tasks) visit(id);
  return cycles;
}
