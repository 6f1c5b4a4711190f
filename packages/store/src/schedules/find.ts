import type { Schedule, ScheduleScope, VisibleSchedules } from '@sendwell/core/schedules/model';
import type { Orm } from '../db/prisma.ts';
import { lockKey } from '../db/schema.ts';
import { lock, prepared, type Sql } from '../db/sql.ts';

export type ScheduleRef = { id: string } | { key: string };

export const findSchedule = (prisma: Orm, scope: ScheduleScope, ref: ScheduleRef) =>
  prisma.schedule.findFirst({ where: { ...scope, ...ref } }) as Promise<Schedule | null>;

/** Finds the schedule that has this id or, failing that, this key. Keys are unique only within an API, so only /v1's are matched. */
export async function findByIdOrKey(prisma: Orm, { project_id, apis }: VisibleSchedules, idOrKey: string) {
  const rows = (await prisma.schedule.findMany({
    where: { project_id, api: { in: [...apis] }, OR: [{ id: idOrKey }, { api: 'v1', key: idOrKey }] },
    select: { id: true, project_id: true, api: true },
  })) as (ScheduleScope & { id: string })[];
  return rows.find(({ id }) => id === idOrKey) ?? rows[0];
}

/** Counts the schedules of both APIs, as the plan does. */
export async function countSchedules(sql: Sql, projectId: string): Promise<number> {
  const [row] = await sql.query<{ count: number }>('SELECT count(*) FROM schedule WHERE project_id = $1', [projectId]);
  return row!.count;
}

const keysLock = (scope: ScheduleScope) => `schedule keys ${scope.project_id} ${scope.api}`;

const LOCK_ONE_KEY = prepared(
  'lock-schedule-key',
  `SELECT pg_advisory_xact_lock_shared(${lockKey('$1')}), pg_advisory_xact_lock(${lockKey('$2')})`,
);

/** Holds every key of the scope with one lock, because a lock for each key of a batch could fill Postgres's lock table. */
export const lockAllKeys = (sql: Sql, scope: ScheduleScope) => lock(sql, keysLock(scope));

// With a plain =, a planner whose statistics lack the project may read all its schedules for each key, by the index of ids.
const byKeys = (locking = '') => `SELECT found.* FROM unnest($3::text[]) AS wanted, LATERAL (
    SELECT * FROM schedule WHERE project_id = $1 AND api = $2 AND key BETWEEN wanted AND wanted ORDER BY key LIMIT 1 ${locking}
  ) AS found`;

export const readSchedulesByKey = (sql: Sql, scope: ScheduleScope, keys: string[]) =>
  sql.query<Schedule>(byKeys(), [scope.project_id, scope.api, keys]);

/** Those that exist. The caller holds the keys. */
export const lockSchedulesByKey = async (sql: Sql, scope: ScheduleScope, keys: string[]) =>
  keys.length === 0 ? [] : sql.query<Schedule>(byKeys('FOR UPDATE'), [scope.project_id, scope.api, keys]);

/** Waits for a run that is being fired. A key is held even when no schedule has it yet, so that only one is created. */
export async function lockSchedule(sql: Sql, scope: ScheduleScope, ref: ScheduleRef): Promise<Schedule | undefined> {
  if ('key' in ref) {
    await sql.query(LOCK_ONE_KEY, [keysLock(scope), `schedule key ${scope.project_id} ${scope.api} ${ref.key}`]);
    return (await lockSchedulesByKey(sql, scope, [ref.key]))[0];
  }
  const [row] = await sql.query<Schedule>(
    'SELECT * FROM schedule WHERE project_id = $1 AND api = $2 AND id = $3 FOR UPDATE',
    [scope.project_id, scope.api, ref.id],
  );
  return row;
}
