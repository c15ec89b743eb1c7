// Lays the task graph out as a commit graph is: a row for each task, and a rail down to its last dependant.
interface Node {
  id: string;
  after: string[];
}

export interface Placed<Task> {
  task: Task;
  row: number;
  rail: number;
}

/** Keeps the given order, except that a task comes after those that it waits for. */
function inOrder<Task extends Node>(tasks: Task[]): Task[] {
  const unplaced = new Map(tasks.map((task) => [task.id, task]));
  const place = (id: string): Task[] => {
    const task = unplaced.get(id);
    unplaced.delete(id);
    return task ? [...task.after.flatMap(place), task] : [];
  };
  return tasks.flatMap(({ id }) => place(id));
}

export function layOut<Task extends Node>(tasks: Task[]): Map<string, Placed<Task>> {
  const rows = inOrder(tasks);
  const lastNeeded = new Map(rows.flatMap(({ after }, row) => after.map((id) => [id, row] as const)));
  /** The row at which each rail comes free. */
  const rails: number[] = [];
  return new Map(
    rows.map((task, row) => {
      const free = rails.findIndex((end) => end <= row);
      const rail = free < 0 ? rails.length : free;
      rails[rail] = lastNeeded.get(task.id) ?? row;
      return [task.id, { task, row, rail }];
    }),
  );
}
