import type { Database } from '../sql.ts';
import { readTables, type Table } from '../tables.ts';
import { alongIndexes, deleteDeliveries, deleteRows, type Pruning, untilShort } from './batches.ts';

const PROJECTS_PER_ROUND = 200;

// A call that was let in before the deletion may write a few minutes after it. Until then the project's row stays,
// so that the next round finds what it wrote.
const DELETED = `
  SELECT id, deleted_at < now() - interval '10 minutes' AS is_quiet FROM project
  WHERE deleted_at IS NOT NULL AND secrets <> '' ORDER BY deleted_at LIMIT ${PROJECTS_PER_ROUND}`;

// The hash of a key from SENDWELL_API_KEY is kept under an emptied project, or the next start would bring the key back.
const REMOVE = `
  WITH emptied AS (
    UPDATE project SET name = '', secrets = '' WHERE id = $1 AND EXISTS (SELECT FROM api_key WHERE project_id = $1) RETURNING 1
  )
  DELETE FROM project WHERE id = $1 AND NOT EXISTS (SELECT FROM emptied)`;

// `kind IS NOT NULL` opens the index by project.
const OF_PROJECT = 'project_id = $1 AND kind IS NOT NULL';

const conditionFor = ({ name, owner }: Table) => `${owner} = $1${name === 'api_key' ? ' AND NOT from_setting' : ''}`;

/** Deletes all that deleted projects have left, in every table that belongs to projects. */
export async function* purgeDeletedProjects(db: Database): Pruning {
  const projects = await db.query<{ id: string; is_quiet: boolean }>(DELETED);
  if (projects.length === 0) return;
  const tables = (await readTables(db)).filter(({ name, owner }) => owner && name !== 'project' && name !== 'delivery');
  for (const { id, is_quiet } of projects) {
    yield* untilShort(() => alongIndexes(db, (sql) => deleteDeliveries(sql, OF_PROJECT, [id])));
    for (const table of tables) yield* deleteRows(db, table.name, conditionFor(table), [id]);
    if (!is_quiet) continue;
    // Rows that were locked have been skipped.
    const remains = [
      `SELECT FROM delivery WHERE ${OF_PROJECT}`,
      ...tables.map((table) => `SELECT FROM ${table.name} WHERE ${conditionFor(table)}`),
    ];
    await alongIndexes(db, async (sql) => {
      if ((await sql.query(`${remains.join(' UNION ALL ')} LIMIT 1`, [id])).length === 0) await sql.query(REMOVE, [id]);
    });
  }
}
