// The task graph and the timeline, which share their rows.
import type { JSX } from 'preact';
import type { Lane, Mark, SessionView, TaskRow } from '../../model';
import { Card, Icon, standingOf, Words } from '../parts';
import { link } from '../route';
import { counted, dollars, duration, TICK_MS, tickLabel } from '../words';
import { layOut, type Placed } from './graph-layout';

const RAIL_PX = 16;
const WIDEST_GRAPH_PX = 112;
const MOST_TICKS = 6;
const PHASES = ['setup', 'work', 'check', 'review', 'land'];
const MARKS: Record<Mark['kind'], string> = {
  check: 'failed check',
  rejection: 'rejection',
  compaction: 'compaction',
  commit: 'commit',
  failure: 'failure',
  crash: 'crash',
  resume: 'resume',
};

type Graph = Map<string, Placed<TaskRow>>;
type Share = (ms: number) => string;

/** One unit is a rail across and a row down, so the drawing stretches with the rows. */
function Edges({ graph, rails }: { graph: Graph; rails: number }): JSX.Element {
  const edges = [...graph.values()].flatMap((to) =>
    to.task.after.flatMap((id) => {
      const from = graph.get(id);
      return from
        ? `M${from.rail} ${from.row}V${to.row - 0.55}Q${from.rail} ${to.row} ${to.rail} ${to.row}`
        : [];
    }),
  );
  return (
    <svg
      class="edges"
      viewBox={`-0.5 -0.5 ${rails} ${graph.size}`}
      preserveAspectRatio="none"
      aria-hidden="true"
    >
      <path d={edges.join('')} />
    </svg>
  );
}

function LaneView({
  lane,
  share,
  to,
}: {
  lane: Lane;
  share: Share;
  to: (step: string) => string;
}): JSX.Element {
  return (
    <>
      {lane.spans.map(({ phase, from, to: end, step }) => (
        <a
          class={`span phase-${phase}`}
          href={to(step)}
          tabIndex={-1}
          title={`${phase}, ${duration(end - from)}`}
          style={{ left: share(from), width: share(end - from) }}
        />
      ))}
      {lane.marks.map(({ kind, at, label, step }) => (
        <a
          class={`mark mark-${kind}`}
          href={to(step)}
          tabIndex={-1}
          title={label}
          style={{ left: share(at) }}
        />
      ))}
    </>
  );
}

function Legend({ session: { timeline } }: { session: SessionView }): JSX.Element {
  const lanes = Object.values(timeline.lanes);
  const phases = new Set<string>(lanes.flatMap(({ spans }) => spans.map(({ phase }) => phase)));
  const kinds = new Set<string>([timeline, ...lanes].flatMap(({ marks }) => marks.map(({ kind }) => kind)));
  return (
    <ul class="legend">
      {PHASES.filter((phase) => phases.has(phase)).map((phase) => (
        <li>
          <i class={`span phase-${phase}`} />
          {phase}
        </li>
      ))}
      {Object.entries(MARKS)
        .filter(([kind]) => kinds.has(kind))
        .map(([kind, name]) => (
          <li>
            <i class={`mark mark-${kind}`} />
            {name}
          </li>
        ))}
    </ul>
  );
}

export function Tasks({ session }: { session: SessionView }): JSX.Element {
  const { timeline } = session;
  const graph = layOut(session.tasks);
  const rails = 1 + Math.max(0, ...[...graph.values()].map(({ rail }) => rail));
  const share: Share = (ms) => `${(100 * ms) / (timeline.length || 1)}%`;
  const tick = TICK_MS.find((ms) => timeline.length / ms < MOST_TICKS) ?? timeline.length;
  const ticks = Array.from({ length: Math.floor(timeline.length / tick) + 1 }, (_, at) => at * tick);

  return (
    <Card title="Tasks" aside={<Legend session={session} />}>
      <div class="tasks" style={{ '--graph': `${Math.min(WIDEST_GRAPH_PX, rails * RAIL_PX)}px` }}>
        <div class="task-row columns" aria-hidden="true">
          <span class="name">Task</span>
          <span class="figure">Iter.</span>
          <span class="figure">Cost</span>
          <span class="lane">
            {ticks.map((ms) => (
              <span class="tick" style={{ left: share(ms) }}>
                {tickLabel(ms)}
              </span>
            ))}
          </span>
        </div>
        <div class="rows">
          <Edges graph={graph} rails={rails} />
          {[...graph.values()].map(({ task, rail }) => {
            const { icon, tone, words } = standingOf(task, session.state);
            const lane = timeline.lanes[task.id];
            return (
              <div key={task.id} class={`task-row task-${task.status}`}>
                <span
                  class={`node ${tone}`}
                  style={{ marginLeft: `calc(var(--graph) * ${(rail + 0.5) / rails} - 8px)` }}
                >
                  <Icon name={icon} />
                </span>
                <a class="name" href={link(session.id, task.id)} title={task.title} data-stop>
                  <span class="title">
                    <Words text={task.title} />
                  </span>
                  <small>
                    {task.id} · <span class={tone}>{words}</span>
                    {task.after.length > 0 && ` · after ${task.after.join(', ')}`}
                  </small>
                </a>
                <span class="figure">{task.iterations || '–'}</span>
                <span class="figure">{task.iterations ? dollars(task.usd) : '–'}</span>
                <span class="lane" aria-hidden="true">
                  {lane && (
                    <LaneView
                      lane={lane}
                      share={share}
                      to={(step) => link(session.id, task.id, 'conversation', step)}
                    />
                  )}
                </span>
              </div>
            );
          })}
          <div class="across">
            {ticks.map((ms) => (
              <span class="rule" style={{ left: share(ms) }} />
            ))}
            {timeline.marks.map(({ kind, at, label }) => (
              <span
                class={`break break-${kind}`}
                role="img"
                aria-label={label}
                title={label}
                style={{ left: share(at) }}
              />
            ))}
          </div>
        </div>
      </div>
      {session.unnamedTasks > 0 && (
        <p class="divider muted">
          And {counted(session.unnamedTasks, 'task')} that never began, which the record does not name.
        </p>
      )}
    </Card>
  );
}
