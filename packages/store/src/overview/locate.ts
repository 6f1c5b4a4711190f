import type { Sql } from '../sql.ts';

/** The project of a delivery, for an operator who has only its id. */
export async function findProjectOf(sql: Sql, deliveryId: string): Promise<string | undefined> {
  const [row] = await sql.query<{ project_id: string }>('SELECT project_id FROM record WHERE id = $1', [deliveryId]);
  return row?.project_id;
}
