import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { ApiError, notFound } from '@sendwell/core/errors';
import { openTemplate, seriesOf } from '@sendwell/core/schedules/model';
import { planRuns } from '@sendwell/core/schedules/plan-runs';
import type { Sql } from '../db/sql.ts';
import { raiseAlerts } from '../engine/raise-alerts.ts';
import { type Advance, advanceSchedules } from './advance.ts';
import { BYTES_PER_BATCH, type DueSchedule } from './due.ts';
import { enqueueRuns, type Run } from './enqueue-runs.ts';
import { runFailure } from './failures.ts';
import { notYetMade } from './rewind.ts';
import { asRun, type TemplateReader, templateReaders } from './templates.ts';
import type { ScheduleTools } from './tools.ts';

const DELIVERIES_PER_BATCH = 1000;

/** A batch is full at 1. A run that makes nothing still counts, since it took work to find that out. */
const weigh = ({ deliveries }: Run) =>
  Math.max(1, deliveries.length) / DELIVERIES_PER_BATCH +
  deliveries.reduce((bytes, { payload }) => bytes + payload.length, 0) / BYTES_PER_BATCH;

async function buildRun(
  { store }: ScheduleTools,
  read: TemplateReader,
  schedule: DueSchedule,
  at: number,
): Promise<Run> {
  try {
    const specs = await read(schedule, openTemplate(store.keyring, schedule), at);
    if (specs.length === 0) throw notFound('URL group, or it has no endpoints');
    const deliveries = specs.map((spec, index) =>
      store.factory.build(
        schedule.project_id,
        {
          ...asRun(spec, schedule, at),
          // The time is unique for the schedule, so the first of a fan-out carries it for all.
          occurrence_at: index === 0 ? at : undefined,
        },
        {},
      ),
    );
    return { schedule, at, deliveries };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { schedule, at, deliveries: [], outcome: 'skipped_unresolvable', apiError: error };
  }
}

/**
 * Makes the occurrences of locked, due schedules and moves them on, in the caller's transaction, so that storing
 * a run and moving past it commit together. What does not fit in one batch stays due.
 */
export async function fireSchedules(
  sql: Sql,
  tools: ScheduleTools,
  due: DueSchedule[],
  upSince: number,
): Promise<{ runs: Run[]; wakeups: Wakeups }> {
  const readers = templateReaders(sql, tools);
  const runs: Run[] = [];
  const advances = new Map<string, Advance>();
  let weight = 0;

  for (const schedule of due) {
    if (weight >= 1) break;
    const { id, now } = schedule;
    if (!schedule.project_is_live) {
      advances.set(id, { id, next: null });
      continue;
    }
    const series = seriesOf(tools.calendar, schedule);
    const rewoundFrom = schedule.rewound_from?.getTime();
    const plan = planRuns(series, schedule.next_run_at.getTime(), schedule.missed_runs, { now, upSince, rewoundFrom });
    plan.runs = await notYetMade(sql, id, rewoundFrom, plan.runs);
    while (plan.runs.length > 0 && weight < 1) {
      const run = await buildRun(tools, readers[schedule.kind]!, schedule, plan.runs.shift()!);
      runs.push(run);
      weight += weigh(run);
    }
    advances.set(id, { id, next: plan.runs[0] ?? plan.nextRunAt });
  }

  const wakeups = await enqueueRuns(sql, runs);
  for (const { schedule, at, outcome } of runs) Object.assign(advances.get(schedule.id)!, { ran: at, outcome });
  await advanceSchedules(sql, [...advances.values()], due[0]!.now);
  await raiseAlerts(
    sql,
    runs.flatMap(({ schedule, at, apiError }) => (apiError ? runFailure(schedule, at, apiError.message) : [])),
  );
  return { runs, wakeups };
}
