import type { SessionView, TaskRow, TaskView } from '../../model';

/** What each tab of a task's page is given. */
export interface TabProps {
  session: SessionView;
  task: TaskRow;
  view: TaskView;
  step: string | undefined;
}
