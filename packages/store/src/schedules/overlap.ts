import type { ScheduleHead } from '@sendwell/core/schedules/model';
import type { Sql } from '../db/sql.ts';

const BUSY = `
  SELECT wanted FROM unnest($1::text[]) AS wanted,
    LATERAL (SELECT FROM work WHERE schedule_id = wanted LIMIT 1) AS unfinished`;

/** The ids of those that skip on overlap and have an unfinished occurrence, be it waiting, running or between retries. */
export async function busySchedules(sql: Sql, schedules: ScheduleHead[]): Promise<Set<string>> {
  const ids = schedules.filter(({ overlap }) => overlap === 'skip').map(({ id }) => id);
  const rows = ids.length > 0 ? await sql.query<{ wanted: string }>(BUSY, [ids]) : [];
  return new Set(rows.map(({ wanted }) => wanted));
}
