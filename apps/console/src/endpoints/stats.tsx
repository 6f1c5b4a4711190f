import type { Stat } from '@sendwell/core/projects/stats';
import { useState } from 'preact/hooks';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { Chart } from '../overview/chart.tsx';
import { compact, count, percent } from '../ui/format.ts';

const DAYS = 14;
const DAY_MS = 86_400_000;

const dayOf = (at: number) =>
  new Date(at).toLocaleDateString('en-GB', { day: 'numeric', month: 'short', timeZone: 'UTC' });

function lastDays(): number[] {
  const today = Date.now() - (Date.now() % DAY_MS);
  return Array.from({ length: DAYS }, (_, index) => today - (DAYS - 1 - index) * DAY_MS);
}

/** How the deliveries of an endpoint or a tenant have ended, day by day. */
export function StatsChart({ of }: { of: { endpoint_id: string } | { tenant: string } }) {
  const [days] = useState(lastDays);
  const path = useApp().scoped('/stats', { ...of, from: new Date(days[0]!).toISOString() });
  const { data } = useRead<Page<Stat>>(path, { everyMs: 10_000 });
  const byDay = new Map(data?.items.map((stat) => [Date.parse(stat.start), stat]));
  const [succeeded, failed] = (['succeeded', 'failed'] as const).map((name) =>
    days.map((day) => byDay.get(day)?.[name] ?? 0),
  );
  const [good, bad] = [succeeded!, failed!].map((values) => values.reduce((sum, each) => sum + each));
  const ended = good! + bad!;
  return (
    <Chart
      title={`Last ${DAYS} days`}
      figure={ended > 0 ? percent(good!, ended) : '–'}
      caption={`succeeded · ${count(good!)} delivered, ${count(bad!)} failed · days are in UTC`}
      times={[...days]}
      series={[
        { label: 'Delivered', tone: 'ink-accent', values: succeeded! },
        { label: 'Failed', tone: 'ink-bad', values: failed! },
      ]}
      formatAxis={compact}
      formatDay={dayOf}
      bars
    />
  );
}
