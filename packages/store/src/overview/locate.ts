import type { Sql } from '../db/sql.ts';

/** For a table whose index begins with the project. It costs one look-up for each project. */
const inEachProject = (rows: string) => `
  SELECT project_id FROM project, LATERAL (SELECT project_id, created_at FROM ${rows} ORDER BY created_at DESC LIMIT 1) AS found
  WHERE deleted_at IS NULL ORDER BY found.created_at DESC LIMIT 1`;

const BY_PREFIX = new Map([
  ['sch', 'SELECT project_id FROM schedule WHERE id = $1'],
  ['scd', inEachProject('schedule WHERE project_id = project.id AND key = $1')],
  ['ep', `SELECT project_id FROM endpoint WHERE id = $1 AND status <> 'deleted'`],
  ['evt', inEachProject('event WHERE project_id = project.id AND id = $1')],
  ['run', inEachProject('workflow_run WHERE project_id = project.id AND id = $1')],
  ['wfr', inEachProject(`workflow_run WHERE project_id || ' ' || name = project.id || ' ' || $1`)],
]);

/** The project of what an id names, for an operator who has only that. Of runs that share a name, the latest counts. */
export async function findProjectOf(sql: Sql, id: string): Promise<string | undefined> {
  const text = BY_PREFIX.get(id.split('_')[0]!) ?? 'SELECT project_id FROM record WHERE id = $1';
  return (await sql.query<{ project_id: string }>(text, [id]))[0]?.project_id;
}
