import type { JSX } from 'preact';
import type { SessionView } from '../../model';
import { Flags } from '../flags';
import { Icon, StateBadge, Words } from '../parts';
import { dateOf, STOP_WORDS } from '../words';
import { History, ProofCard } from './findings';
import { Meters } from './meters';
import { Plots } from './plots';
import { Tasks } from './tasks';

function Heading({ session }: { session: SessionView }): JSX.Element {
  const { id, feature, source, target, startedAt, models, workflowUrl } = session;
  return (
    <div class="heading">
      <h1>{feature}</h1>
      <StateBadge state={session.state} archived={session.archived} />
      {workflowUrl && (
        <a class="button" href={workflowUrl} target="_blank" rel="noreferrer">
          Open in Temporal <Icon name="out" />
        </a>
      )}
      <p class="facts">
        <span class="mono" title={session.branch}>
          {id}
        </span>
        <span title={source}>
          {source.split('/').at(-1)}
          {target && ` → ${target}`}
        </span>
        <span>{dateOf(startedAt)}</span>
        <span>
          {models.worker === models.evaluator
            ? models.worker
            : `${models.worker}, reviewed by ${models.evaluator}`}
        </span>
      </p>
    </div>
  );
}

function WhyStopped({
  session: { state, stop, stopDetail, next },
}: {
  session: SessionView;
}): JSX.Element | null {
  if (!next) return null;
  return (
    <div class={`banner ${state === 'crashed' ? 'bad' : 'warn'}`}>
      <strong>{stop ? STOP_WORDS[stop] : 'No worker is alive'}.</strong>
      {stopDetail && (
        <p>
          <Words text={stopDetail} />
        </p>
      )}
      <code class="command">{next}</code>
    </div>
  );
}

export function SessionPage({ session }: { session: SessionView }): JSX.Element {
  return (
    <>
      <Heading session={session} />
      <WhyStopped session={session} />
      <Meters session={session} />
      <Tasks session={session} />
      <Plots session={session} />
      <div class="halves">
        <Flags session={session} />
        <div class="stack">
          <ProofCard session={session} />
          <History session={session} />
        </div>
      </div>
    </>
  );
}
