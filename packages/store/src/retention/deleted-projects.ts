import { FINISHED, ID_PREFIX } from '@sendwell/core/delivery/model';
import { BATCH, deleteBatch, deleteDeliveries, deleteRows, type Pruning, untilShort } from '../db/batches.ts';
import type { Database } from '../db/sql.ts';
import { readTables, type Table } from '../db/tables.ts';
import { statusValues } from '../engine/outcome-keys.ts';
import { IS_UNFINISHED } from '../engine/work-sql.ts';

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

const UNFINISHED = `${IS_UNFINISHED} AND project_id = $1`;

// `status_key` is a hash and may collide, so the project is checked in the record too.
const FINISHED_ROWS = `
  SELECT id, partition FROM outcome WHERE status_key = ANY (ARRAY(
    SELECT list_key($1, prefix, status) FROM unnest('{${Object.values(ID_PREFIX).join()}}'::text[]) AS prefix, unnest('{${statusValues(FINISHED).join()}}'::text[]) AS status))
  AND (SELECT project_id FROM record WHERE record.id = outcome.id AND record.partition = outcome.partition) = $1`;

const DELETE_UNFINISHED = deleteDeliveries(deleteBatch('work', UNFINISHED, 'id, partition'));
const DELETE_FINISHED = deleteDeliveries(`
  DELETE FROM outcome USING (${FINISHED_ROWS} LIMIT ${BATCH} FOR UPDATE SKIP LOCKED) AS doomed
  WHERE outcome.id = ANY (ARRAY[doomed.id]) AND outcome.partition = doomed.partition RETURNING outcome.id, outcome.partition`);

const conditionFor = ({ name, owner }: Table) => `${owner} = $1${name === 'api_key' ? ' AND NOT from_setting' : ''}`;

/** Deletes all that deleted projects have left, in every table that belongs to projects. */
export async function* purgeDeletedProjects(db: Database): Pruning {
  const projects = await db.query<{ id: string; is_quiet: boolean }>(DELETED);
  if (projects.length === 0) return;
  const tables = (await readTables(db)).filter(
    ({ name, owner }) => owner && !['project', 'record', 'work', 'attempt'].includes(name),
  );
  for (const { id, is_quiet } of projects) {
    for (const statement of [DELETE_UNFINISHED, DELETE_FINISHED])
      yield* untilShort(async () => (await db.query(statement, [id])).length);
    for (const table of tables) yield* deleteRows(db, table.name, conditionFor(table), [id]);
    if (!is_quiet) continue;
    // Rows that were locked have been skipped.
    const remains = [
      `SELECT FROM work WHERE ${UNFINISHED}`,
      `SELECT FROM (${FINISHED_ROWS}) AS finished`,
      ...tables.map((table) => `SELECT FROM ${table.name} WHERE ${conditionFor(table)}`),
    ];
    if ((await db.query(`${remains.join(' UNION ALL ')} LIMIT 1`, [id])).length === 0) await db.query(REMOVE, [id]);
  }
}
