import type { ComponentChildren } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { count } from '../ui/format.ts';

interface Series {
  label: string;
  /** The class that gives it its colour. */
  tone: string;
  values: (number | null)[];
}

interface ChartProps {
  title: string;
  /** The figure that sums the chart up, and what it means. */
  figure: ComponentChildren;
  caption: ComponentChildren;
  /** Unix milliseconds at which each point starts. */
  times: number[];
  series: Series[];
  /** Bars are stacked. */
  bars?: boolean;
  format?: (value: number) => string;
  formatAxis: (value: number) => string;
  /** Set if each point is a day. */
  formatDay?: (at: number) => string;
  /** The steps that the axis may count in. */
  steps?: number[];
}

const HEIGHT = 124;
const WHOLE_STEPS = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();

const clock = (at: number, seconds = false) =>
  new Date(at).toLocaleTimeString('en-GB', { timeStyle: seconds ? 'medium' : 'short' });

/** The top of the stack comes first, so that each lower bar is drawn over the one above it. */
const stacked = (series: Series[]) =>
  series
    .map(({ values }, level) =>
      values.map(
        (_, index) => series.slice(0, level + 1).reduce((sum, each) => sum + (each.values[index] ?? 0), 0) || null,
      ),
    )
    .toReversed();

function createPlot(
  card: HTMLElement,
  { series, bars, formatAxis, formatDay, steps = WHOLE_STEPS }: ChartProps,
  onCursor: (index: number | undefined) => void,
) {
  const canvas = card.querySelector<HTMLElement>('.plot')!;
  // Asked at each draw, so that the chart follows the theme.
  const colourOf = (selector: string) => () => getComputedStyle(card.querySelector(selector)!).color;
  const rule = { stroke: () => getComputedStyle(card).borderColor, width: 1 };
  const axis = {
    stroke: colourOf('.legend'),
    font: `11px ${getComputedStyle(card).fontFamily}`,
    ticks: { show: false },
  };
  const drawn = (bars ? series.toReversed() : series).map(({ tone }): uPlot.Series => {
    const colour = colourOf(`.legend .${tone}`);
    if (bars) return { fill: colour, width: 0, paths: uPlot.paths.bars!({ size: [0.7, 12] }), points: { show: false } };
    // A point with no neighbour has no line through it, so it is drawn as a dot.
    const isIsolated = (values: ArrayLike<unknown>, index: number) =>
      values[index - 1] == null && values[index + 1] == null;
    const filter = ({ data }: uPlot, at: number) => [...data[0].keys()].filter((index) => isIsolated(data[at]!, index));
    return { stroke: colour, width: 1.5, points: { show: false, filter, size: 4, fill: colour } };
  });
  const options: uPlot.Options = {
    width: canvas.clientWidth,
    height: HEIGHT,
    ms: 1,
    padding: [8, 12, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: {
      x: { range: ({ data: [times] }, min, max) => [min - (times[1]! - min) / 2, max + (times[1]! - min) / 2] },
      y: { range: (_plot, _min, max) => [0, Math.max(2, (max ?? 0) * 1.1)] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        gap: 4,
        space: 70,
        grid: { show: false },
        values: (_plot, ticks) => ticks.map((at) => (formatDay ?? clock)(at)),
        ...(formatDay && {
          splits: ({ data: [days], width }) =>
            [...days].filter((_, index) => (days.length - 1 - index) % (width < 600 ? 4 : 2) === 0),
        }),
      },
      {
        ...axis,
        size: 48,
        gap: 6,
        space: 19,
        grid: rule,
        incrs: steps,
        values: (_plot, ticks) => ticks.map(formatAxis),
      },
    ],
    series: [{}, ...drawn],
    hooks: { setCursor: [({ cursor }) => onCursor(cursor.idx ?? undefined)] },
  };
  return new uPlot(options, undefined, canvas);
}

export function Chart(props: ChartProps) {
  const { title, figure, caption, times, series, bars, format = count, formatDay } = props;
  const card = useRef<HTMLElement>(null);
  const plot = useRef<uPlot>(null);
  const [cursor, setCursor] = useState<number>();

  useLayoutEffect(() => {
    const created = (plot.current = createPlot(card.current!, props, setCursor));
    const redraw = () => created.redraw(true, true);
    const resized = new ResizeObserver(([entry]) =>
      created.setSize({ width: entry!.contentRect.width, height: HEIGHT }),
    );
    const themed = new MutationObserver(redraw);
    resized.observe(created.root.parentElement!);
    themed.observe(document.documentElement, { attributeFilter: ['data-theme'] });
    return () => {
      resized.disconnect();
      themed.disconnect();
      created.destroy();
    };
  }, []);

  useEffect(
    () => plot.current!.setData([times, ...(bars ? stacked(series) : series.map(({ values }) => values))]),
    [times],
  );

  const pointed = cursor === undefined ? undefined : times[cursor];
  return (
    <section class="card chart" ref={card} aria-label={title}>
      <div class="chart-head">
        <h2>{title}</h2>
        <p class="legend">
          {pointed && <span>{formatDay?.(pointed) ?? clock(pointed, true)}</span>}
          {series.map(({ label, tone, values }) => (
            <span key={label}>
              <i class={tone} /> {label} {pointed && <b>{values[cursor!] == null ? '–' : format(values[cursor!]!)}</b>}
            </span>
          ))}
        </p>
      </div>
      <p>
        <span class="figure">{figure}</span> <span class="muted">{caption}</span>
      </p>
      <div class="plot" aria-hidden="true" />
    </section>
  );
}
