import { type JSX, render } from 'preact';
import { address } from '../addresses';
import type { SessionView } from '../model';
import { usePolled } from './data';
import { Frame, Problem } from './frame';
import { type Route, useRoute } from './route';
import { SessionListPage } from './session-list';
import { SessionPage } from './session/session-page';
import { TaskPage } from './task/task-page';
import './styles/index.css';

const POLL_MS = 1000;

function Session({ id, route }: { id: string; route: Route }): JSX.Element {
  const { value: session, error, offline } = usePolled<SessionView>(address.session(id), POLL_MS);
  const task = session?.tasks.find((each) => each.id === route.task);
  return (
    <Frame route={route} session={session} offline={offline}>
      {error && <Problem error={error} />}
      {session && !route.task && <SessionPage session={session} />}
      {session && task && <TaskPage key={task.id} session={session} task={task} route={route} />}
      {session && route.task && !task && (
        <Problem error={{ error: `This session has no task ${route.task}.` }} />
      )}
    </Frame>
  );
}

function App(): JSX.Element {
  const route = useRoute();
  return route.session ? (
    <Session key={route.session} id={route.session} route={route} />
  ) : (
    <SessionListPage route={route} />
  );
}

render(<App />, document.getElementById('app') as HTMLElement);
