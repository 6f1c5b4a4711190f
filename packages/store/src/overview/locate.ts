import type { Sql } from '../db/sql.ts';

/** For a table whose index begins with the project. It costs one look-up for each project, and the latest match counts. */
export const inEachProject = (rows: string) => `
  SELECT project_id FROM project, LATERAL (SELECT project_id, created_at FROM ${rows} ORDER BY created_at DESC LIMIT 1) AS found
  WHERE deleted_at IS NULL ORDER BY found.created_at DESC LIMIT 1`;

const OF_SCHEDULE = { sch: 'SELECT project_id FROM schedule WHERE id = $1' };

/** The project of what an id names, for an operator who has only that. `locators` holds further queries by the id's prefix. */
export async function findProjectOf(
  sql: Sql,
  id: string,
  locators: Record<string, string>[],
): Promise<string | undefined> {
  const byPrefix = new Map([OF_SCHEDULE, ...locators].flatMap((each) => Object.entries(each)));
  const text = byPrefix.get(id.split('_')[0]!) ?? 'SELECT project_id FROM record WHERE id = $1';
  return (await sql.query<{ project_id: string }>(text, [id]))[0]?.project_id;
}
