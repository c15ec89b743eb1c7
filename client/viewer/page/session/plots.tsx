// Cost and context size, on the timeline's clock.
import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { Series, SessionView } from '../../model';
import { Card } from '../parts';
import { useTheme } from '../theme';
import { compact, counted, dollars, duration, TICK_MS, tickLabel } from '../words';

const HEIGHT_PX = 150;
const COLOURS = 6;
const MOST_NAMED = 6;

interface Props {
  title: string;
  lines: (Series & { name: string })[];
  length: number;
  /** A running total, drawn in steps and filled. */
  total?: boolean;
  tick: (value: number) => string;
  exact: (value: number) => string;
}

const colour = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** uPlot wants each time once. Of several values at one time, the last stands. */
function tableOf({ at, values }: Series): uPlot.AlignedData {
  const points = new Map(at.map((ms, index) => [ms, values[index] ?? 0]));
  return [[...points.keys()], [...points.values()]];
}

function optionsFor({ lines, total, tick }: Props, width: number): uPlot.Options {
  const axis = { stroke: colour('muted'), font: '11px Inter, sans-serif', ticks: { show: false } };
  const series = lines.map((line, at): uPlot.Series => {
    const stroke = colour(`line-${at % COLOURS}`);
    const filled = total && { fill: `${stroke}1a`, paths: uPlot.paths.stepped?.({ align: 1 }) };
    return {
      stroke,
      width: 1.5,
      spanGaps: true,
      points: { show: new Set(line.at).size === 1, fill: stroke },
      ...filled,
    };
  });
  return {
    width,
    height: HEIGHT_PX,
    padding: [10, 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { size: 6 } },
    scales: { x: { time: false }, y: { range: (_, __, most) => [0, most * 1.08 || 1] } },
    series: [{}, ...series],
    axes: [
      {
        ...axis,
        size: 26,
        space: 70,
        incrs: TICK_MS,
        grid: { show: false },
        values: (_, all) => all.map(tickLabel),
      },
      {
        ...axis,
        size: 58,
        space: 28,
        grid: { stroke: colour('rule'), width: 1 },
        values: (_, all) => all.map(tick),
      },
    ],
  };
}

function Plot(props: Props): JSX.Element {
  const { title, lines, length, exact } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const [reading, setReading] = useState('');
  const theme = useTheme();

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const read = ({ cursor: { idx }, data: [times, ...values] }: uPlot): void => {
      const at = values.findIndex((line) => line[idx ?? -1] != null);
      const value = values[at]?.[idx ?? -1];
      setReading(
        value == null ? '' : `${lines[at]?.name} ${exact(value)} at ${duration(times[idx ?? 0] ?? 0)}`,
      );
    };
    const drawn = new uPlot(
      { ...optionsFor(props, element.clientWidth), hooks: { setCursor: [read] } },
      undefined,
      element,
    );
    const observer = new ResizeObserver(() =>
      drawn.setSize({ width: element.clientWidth, height: HEIGHT_PX }),
    );
    observer.observe(element);
    void document.fonts.ready.then(() => drawn.redraw(false, true));
    plot.current = drawn;
    return () => {
      observer.disconnect();
      drawn.destroy();
    };
  }, [theme, lines.map(({ name, at }) => name + Math.min(at.length, 2)).join()]);

  useLayoutEffect(() => {
    if (lines.length === 0) return;
    plot.current?.setData(uPlot.join(lines.map(tableOf)), false);
    plot.current?.setScale('x', { min: 0, max: length || 1 });
  }, [theme, lines, length]);

  const legend = !props.total && lines.length <= MOST_NAMED && (
    <ul class="legend">
      {lines.map(({ name }, at) => (
        <li>
          <i class="line" style={{ background: `var(--line-${at})` }} />
          {name}
        </li>
      ))}
    </ul>
  );
  const peak = lines.flatMap(({ values }) => values).reduce((most, value) => Math.max(most, value), 0);
  return (
    <Card title={title} aside={reading || legend}>
      {lines.length > 0 ? (
        <div class="plot" ref={box} role="img" aria-label={`${title} over time, up to ${exact(peak)}`} />
      ) : (
        <p class="empty">No model call has been made.</p>
      )}
    </Card>
  );
}

export function Plots({ session: { timeline, tasks } }: { session: SessionView }): JSX.Element {
  const { length, spend, lanes } = timeline;
  const cost = { name: '', at: [...spend.at, length], values: [...spend.values, spend.values.at(-1) ?? 0] };
  const contexts = tasks.flatMap(({ id }) =>
    lanes[id]?.context.at.length ? { name: id, ...lanes[id].context } : [],
  );
  const dollarTick = (usd: number): string =>
    `$${usd.toLocaleString('en-US', { minimumFractionDigits: usd % 1 ? 2 : 0, maximumFractionDigits: 5 })}`;
  return (
    <div class="halves">
      <Plot
        title="Cost"
        lines={spend.at.length > 1 ? [cost] : []}
        length={length}
        total
        tick={dollarTick}
        exact={dollars}
      />
      <Plot
        title="Context size"
        lines={contexts}
        length={length}
        tick={compact}
        exact={(tokens) => counted(tokens, 'token')}
      />
    </div>
  );
}
