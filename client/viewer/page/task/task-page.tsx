import type { JSX } from 'preact';
import { address } from '../../addresses';
import type { SessionView, TaskRow, TaskView } from '../../model';
import { useResource } from '../data';
import { Problem } from '../frame';
import { Badge, Icon, standingOf, Words } from '../parts';
import { link, type Route, TABS } from '../route';
import { counted, dollars, shortSha } from '../words';
import { Conversation } from './conversation';
import { Diff } from './diff';
import { Review } from './review';

interface Props {
  session: SessionView;
  task: TaskRow;
  route: Route;
}

/** What each tab is given. */
const CONTENT = { review: Review, conversation: Conversation, diff: Diff };

function Siblings({ session, task, route }: Props): JSX.Element {
  const here = session.tasks.indexOf(task);
  const keys: Record<number, string> = { [here - 1]: '[', [here + 1]: ']' };
  return (
    <nav class="siblings" aria-label="Tasks">
      {session.tasks.map((each, at) => {
        const { icon, tone, words } = standingOf(each, session.state);
        return (
          <a
            href={link(session.id, each.id, route.tab)}
            data-key={keys[at]}
            aria-current={at === here && 'page'}
            title={`${each.title} (${words})`}
          >
            <span class={tone}>
              <Icon name={icon} />
            </span>
            <span class="muted">{each.id}</span>
            <span class="gist">
              <Words text={each.title} />
            </span>
          </a>
        );
      })}
    </nav>
  );
}

export function TaskPage(props: Props): JSX.Element {
  const { session, task, route } = props;
  const { value: view, error } = useResource<TaskView>(address.task(session.id, task.id), session.version);
  const { tone, words } = standingOf(task, session.state);
  const Content = CONTENT[route.tab];
  return (
    <div class="task-page">
      <Siblings {...props} />
      <article class="stack">
        <div class="heading">
          <h1>
            <Words text={task.title} />
          </h1>
          <Badge tone={tone}>{words}</Badge>
          <p class="facts">
            <span>{task.id}</span>
            <span>{counted(task.iterations, 'iteration')}</span>
            <span>{dollars(task.usd)}</span>
            {task.commit && (
              <span>
                commit <span class="mono">{shortSha(task.commit)}</span>
              </span>
            )}
            {task.after.length > 0 && <span>after {task.after.join(', ')}</span>}
          </p>
        </div>
        <nav class="tabs" aria-label="Views of the task">
          {TABS.map((tab, at) => (
            <a
              href={link(session.id, task.id, tab)}
              data-key={at + 1}
              aria-current={tab === route.tab && 'page'}
            >
              {tab}
            </a>
          ))}
        </nav>
        {error && <Problem error={error} />}
        {view && <Content session={session} task={task} view={view} step={route.step} />}
      </article>
    </div>
  );
}
