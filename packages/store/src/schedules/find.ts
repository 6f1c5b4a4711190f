import type { Schedule, ScheduleHead, ScheduleScope } from '@sendwell/core/schedules/model';
import type { ScheduleFilter } from '@sendwell/core/schedules/schemas';
import type { Orm } from '../prisma.ts';
import { lock, type Sql } from '../sql.ts';

export type ScheduleRef = { id: string } | { key: string };

export const findSchedule = (prisma: Orm, scope: ScheduleScope, ref: ScheduleRef) =>
  prisma.schedule.findFirst({ where: { ...scope, ...ref } }) as Promise<Schedule | null>;

/** Newest first, and one more than `limit`. */
export const listSchedules = (prisma: Orm, scope: ScheduleScope, { status, key, cursor, limit }: ScheduleFilter) =>
  prisma.schedule.findMany({
    where: { ...scope, key, id: { lt: cursor }, next_run_at: status && (status === 'paused' ? null : { not: null }) },
    omit: { template: true },
    orderBy: { id: 'desc' },
    take: limit + 1,
  }) as Promise<ScheduleHead[]>;

/** Of both doors, as the plan counts them. */
export async function countSchedules(sql: Sql, projectId: string): Promise<number> {
  const [row] = await sql.query<{ count: number }>('SELECT count(*) FROM schedule WHERE project_id = $1', [projectId]);
  return row!.count;
}

/** Waits for a run that is being fired. A key is held even when no schedule has it yet, so that only one is created. */
export async function lockSchedule(sql: Sql, scope: ScheduleScope, ref: ScheduleRef): Promise<Schedule | undefined> {
  if ('key' in ref) await lock(sql, `schedule key ${scope.project_id} ${scope.api} ${ref.key}`);
  const [column, value] = 'key' in ref ? ['key', ref.key] : ['id', ref.id];
  const [row] = await sql.query<Schedule>(
    `SELECT * FROM schedule WHERE project_id = $1 AND api = $2 AND ${column} = $3 FOR UPDATE`,
    [scope.project_id, scope.api, value],
  );
  return row;
}

const WHOLE_ROWS_PER_READ = 50;

/** Every schedule with its template, newest first. Templates may be large, so few are in memory at once. */
export async function* listWholeSchedules(
  prisma: Orm,
  scope: ScheduleScope,
  cursor?: string,
): AsyncGenerator<Schedule> {
  do {
    const where = { ...scope, id: { lt: cursor } };
    const rows = await prisma.schedule.findMany({ where, orderBy: { id: 'desc' }, take: WHOLE_ROWS_PER_READ });
    yield* rows as Schedule[];
    cursor = rows[WHOLE_ROWS_PER_READ - 1]?.id;
  } while (cursor);
}
