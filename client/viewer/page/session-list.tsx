import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { address } from '../addresses';
import type { SessionList } from '../model';
import { usePolled } from './data';
import { Frame, Problem } from './frame';
import { Badge, Filter, StateBadge } from './parts';
import { link, type Route } from './route';
import { ageOf, dateOf, dollars, spaced } from './words';

const POLL_MS = 2500;

type Listed = SessionList['sessions'][number];

function Row({ session }: { session: Listed }): JSX.Element {
  if ('damaged' in session) {
    return (
      <a class="session-row damaged" href={link(session.id)} data-stop>
        <span class="name">
          <span class="mono">{session.id}</span>
          <small>{session.damaged}</small>
        </span>
        <span class="state">
          <Badge tone="bad">damaged</Badge>
        </span>
      </a>
    );
  }
  const { id, feature, source, state, stop, archived, tasks_done, tasks_total, spend_usd, started_at } =
    session;
  return (
    <a class="session-row" href={link(id)} data-stop>
      <span class="name">
        <strong>{feature}</strong>
        <small title={source}>
          {source.split('/').at(-1)} · <span class="mono">{id}</span>
        </small>
      </span>
      <span class="state">
        <StateBadge state={state} archived={archived} />
        {stop && state === 'stopped' && <small>{spaced(stop)}</small>}
      </span>
      <span class="progress">
        <span class="bar good">
          <span style={{ width: `${(100 * tasks_done) / (tasks_total || 1)}%` }} />
        </span>
        {tasks_done} of {tasks_total}
      </span>
      <span class="figure">{dollars(spend_usd)}</span>
      <time class="figure muted" dateTime={started_at} title={dateOf(started_at)}>
        {ageOf(started_at)}
      </time>
    </a>
  );
}

const textOf = (session: Listed): string =>
  'damaged' in session
    ? `${session.id} damaged`
    : `${session.id} ${session.feature} ${session.source} ${session.archived ? 'archived' : session.state}`;

export function SessionListPage({ route }: { route: Route }): JSX.Element {
  const { value: list, error, offline } = usePolled<SessionList>(address.sessions, POLL_MS);
  const [filter, setFilter] = useState('');
  const shown = list?.sessions.filter((session) => textOf(session).toLowerCase().includes(filter)) ?? [];
  return (
    <Frame route={route} offline={offline}>
      <div class="heading">
        <h1>Sessions</h1>
        <Filter label="Filter sessions" onChange={setFilter} />
        <p class="facts mono">{list?.home}</p>
      </div>
      {error && <Problem error={error} />}
      {list && (
        <section class="card">
          <div class="session-row columns" aria-hidden="true">
            <span>Feature</span>
            <span>State</span>
            <span>Tasks</span>
            <span class="figure">Cost</span>
            <span class="figure">Started</span>
          </div>
          {shown.map((session) => (
            <Row key={session.id} session={session} />
          ))}
          {list.sessions.length > 0 && shown.length === 0 && <p class="empty">No session fits the filter.</p>}
          {list.sessions.length === 0 && (
            <p class="empty">
              There are no sessions yet. Start one with <code>tilth run &lt;dir&gt;</code>.
            </p>
          )}
        </section>
      )}
    </Frame>
  );
}
