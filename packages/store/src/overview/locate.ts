import type { Sql } from '../sql.ts';

/** The project of a delivery or a schedule, for an operator who has only its id. */
export async function findProjectOf(sql: Sql, id: string): Promise<string | undefined> {
  const [row] = await sql.query<{ project_id: string }>(
    `SELECT project_id FROM ${id.startsWith('sch_') ? 'schedule' : 'record'} WHERE id = $1`,
    [id],
  );
  return row?.project_id;
}
