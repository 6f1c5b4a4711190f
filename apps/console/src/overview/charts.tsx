import type { TrafficPoint } from '@sendwell/store/overview/traffic';
import { compact, count, duration, percent, period } from '../ui/format.ts';
import { Chart } from './chart.tsx';
import { type Counted, Total } from './counts.tsx';
import type { OverviewData } from './data.ts';

const ROUND = [1, 2, 5, 10, 20, 30];
const TIME_STEPS = [
  1,
  2,
  5,
  10,
  20,
  50,
  100,
  200,
  500,
  ...[1000, 60_000].flatMap((unit) => ROUND.map((each) => each * unit)),
  ...[1, 2, 6, 12, 24, 120, 480, 2400].map((hours) => hours * 3_600_000),
];

export function Charts({ data }: { data: OverviewData }) {
  const { points, point_ms, gauges, retrying } = data;
  const times = points.map((point) => point.at);
  const values = (name: keyof TrafficPoint) => points.map((point) => point[name]);
  const sum = (of: (point: TrafficPoint) => number) => points.reduce((total, point) => total + of(point), 0);
  const [succeeded, failed] = [sum((point) => point.succeeded), sum((point) => point.failed)];
  const attempts = sum((point) => point.attempts);
  const { scheduled, queued, blocked, delivering } = gauges.backlog;
  const due = queued + blocked;
  const about = (value: number) => (gauges.is_estimate && value >= 10_000 ? `≈ ${compact(value)}` : count(value));
  const per = `per ${period(point_ms / 1000)}`;
  const total = (status: Counted, text: string) => (
    <Total data={data} status={status}>
      {text}
    </Total>
  );
  const backlog = (
    <>
      due{gauges.oldest_due_ms >= 1000 && `, the oldest for ${duration(gauges.oldest_due_ms)}`} ·{' '}
      {total('delivering', `${about(delivering)} in flight`)} · {total('scheduled', `${about(scheduled)} scheduled`)}
    </>
  );

  return (
    <div class="charts">
      <Chart
        title="Throughput"
        figure={total('succeeded', count(succeeded))}
        caption={
          succeeded + failed > 0
            ? `delivered · ${percent(succeeded, succeeded + failed)} of all that ended`
            : 'delivered'
        }
        times={times}
        series={[{ label: `Delivered ${per}`, tone: 'ink-accent', values: values('succeeded') }]}
        formatAxis={compact}
        bars
      />
      <Chart
        title="Failures"
        figure={total('failed', count(failed))}
        caption={
          <>
            failed for good ·{' '}
            {total('retrying', `${retrying.is_capped ? '≥ ' : ''}${count(retrying.count)} retrying now`)}
          </>
        }
        times={times}
        series={[
          { label: 'Failed', tone: 'ink-bad', values: values('failed') },
          { label: 'Attempts to retry', tone: 'ink-warn', values: values('retried') },
        ]}
        formatAxis={compact}
        bars
      />
      {/* The history of lag and backlog is kept only for all projects together. */}
      {data.deliverers ? (
        <>
          <Chart
            title="Delivery lag"
            figure={attempts > 0 ? duration(sum((point) => (point.mean_lag_ms ?? 0) * point.attempts) / attempts) : '–'}
            caption="on average, from due to sent"
            times={times}
            series={[
              { label: 'Worst', tone: 'ink-faint', values: values('max_lag_ms') },
              { label: 'Mean', tone: 'ink-accent', values: values('mean_lag_ms') },
            ]}
            format={duration}
            formatAxis={(ms) => (ms === 0 ? '0' : duration(ms))}
            steps={TIME_STEPS}
          />
          <Chart
            title="Backlog"
            figure={total('queued', about(due))}
            caption={backlog}
            times={times}
            series={[
              {
                label: 'Due and waiting',
                tone: 'ink-accent',
                values: values('max_due').with(-1, Math.max(due, points.at(-1)?.max_due ?? 0)),
              },
            ]}
            formatAxis={compact}
          />
        </>
      ) : (
        <section class="card backlog" aria-label="Backlog">
          <h2>Backlog</h2>
          <p>
            <span class="figure">{total('queued', about(due))}</span> <span class="muted">{backlog}</span>
          </p>
        </section>
      )}
    </div>
  );
}
