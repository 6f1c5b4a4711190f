// When the database's clock goes back, the schedules that were planned by the later clock go back with it. They then
// pass some times twice, and no run may be made twice.
import { type ScheduleHead, seriesOf } from '@sendwell/core/schedules/model';
import { fromMs, type Sql, toMs } from '../db/sql.ts';
import type { ScheduleTools } from './tools.ts';

const SCHEDULES_PER_BATCH = 500;

/** A smaller step is waited out. */
export const PLANNED_AHEAD = `planned_at > statement_timestamp() + interval '5 seconds'`;

const LOCK_AHEAD = `SELECT id, timing, anchor_at, floor(${toMs('statement_timestamp()')}) AS now FROM schedule
  WHERE ${PLANNED_AHEAD} ORDER BY planned_at LIMIT ${SCHEDULES_PER_BATCH} FOR UPDATE SKIP LOCKED`;

const earlier = (column: string, ms: string) =>
  `${column} = CASE WHEN ${column} > ${fromMs(ms)} THEN ${fromMs(ms)} ELSE ${column} END`;

const REWIND = `UPDATE schedule SET ${earlier('next_run_at', 'plan.next')}, ${earlier('last_run_at', '$3')},
    rewound_from = greatest(rewound_from, planned_at), planned_at = ${fromMs('$3')}
  FROM unnest($1::text[], $2::float8[]) AS plan(id, next) WHERE schedule.id = plan.id AND schedule.id = ANY ($1)`;

/** Does one batch, and gives its size. */
export const rewindSchedules = ({ store, calendar }: ScheduleTools) =>
  store.db.transaction(async (sql) => {
    const ahead = await sql.query<Pick<ScheduleHead, 'id' | 'timing' | 'anchor_at'> & { now: number }>(LOCK_AHEAD);
    if (ahead.length === 0) return 0;
    const { now } = ahead[0]!;
    const runs = ahead.map((schedule) => seriesOf(calendar, schedule).after(now));
    await sql.query(REWIND, [ahead.map(({ id }) => id), runs, now]);
    return ahead.length;
  });

const NOT_MADE = `SELECT at FROM unnest($2::float8[]) AS at
  WHERE (SELECT true FROM record WHERE schedule_id = $1 AND occurrence_at = ${fromMs('at')} LIMIT 1) IS NULL ORDER BY at`;

/** These planned times, less those whose runs were made before the schedule was rewound. */
export async function notYetMade(sql: Sql, id: string, rewoundFrom: number | undefined, times: number[]) {
  if (!times.some((at) => at <= (rewoundFrom ?? 0))) return times;
  return (await sql.query<{ at: number }>(NOT_MADE, [id, times])).map(({ at }) => at);
}
