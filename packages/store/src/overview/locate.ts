import { isId } from '@sendwell/core/ids';
import { SCHEDULE_PREFIX } from '@sendwell/core/schedules/schemas';
import type { Sql } from '../db/sql.ts';

/** The project of a delivery or a schedule, for an operator who has only its id. */
export async function findProjectOf(sql: Sql, id: string): Promise<string | undefined> {
  const table = isId(SCHEDULE_PREFIX, id) ? 'schedule' : 'record';
  const [row] = await sql.query<{ project_id: string }>(`SELECT project_id FROM ${table} WHERE id = $1`, [id]);
  return row?.project_id;
}
