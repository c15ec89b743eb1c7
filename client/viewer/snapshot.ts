// Everything that the page can ask about one session, for an export.
import { address, LATEST } from './addresses';
import type { Snapshot, SessionView, TaskView } from './model';
import { outputNames } from './output-view';
import type { Resources } from './resources';

export async function snapshotOf(source: Resources, id: string): Promise<Snapshot> {
  const resources: Snapshot['resources'] = {};
  const keep = async (path: string): Promise<unknown> => (resources[path] = await source.get(path));

  const session = (await keep(address.session(id))) as SessionView;
  // It would lead nowhere on the reader's machine.
  session.workflowUrl = null;
  for (const { id: task } of session.tasks) {
    const { pages, submissions } = (await keep(address.task(id, task))) as TaskView;
    const reviews = submissions.filter(({ diff }) => diff).map(({ step }) => step);
    for (const page of pages.keys()) await keep(address.steps(id, task, page));
    for (const review of [LATEST, ...reviews]) await keep(address.diff(id, task, review));
  }
  for (const name of outputNames(source.log(id))) await keep(address.output(id, name));
  return { session: id, takenAt: new Date().toISOString(), resources };
}
