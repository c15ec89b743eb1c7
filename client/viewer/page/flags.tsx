// Rejections, work-arounds and doubts: of a whole session, or of one task.
import type { JSX } from 'preact';
import type { SessionView } from '../model';
import { Badge, Card, Words } from './parts';
import { link } from './route';

const TONES = { rejection: 'bad', 'work-around': 'warn', doubt: 'plain' } as const;

export function Flags({ session, only }: { session: SessionView; only?: string }): JSX.Element | null {
  const flags = session.flags.filter(({ task }) => !only || task === only);
  if (only && flags.length === 0) return null;
  return (
    <Card title="Rejections, work-arounds and doubts">
      {flags.map(({ kind, task, text, step }) => (
        <a
          class="flag"
          href={link(session.id, task, 'review', only || kind === 'rejection' ? step : undefined)}
          data-stop
        >
          {!only && <span class="muted">{task}</span>}
          <span class="kind">
            <Badge tone={TONES[kind]}>{kind}</Badge>
          </span>
          <Words text={text} />
        </a>
      ))}
      {flags.length === 0 && <p class="empty">None is on record.</p>}
    </Card>
  );
}
