import { BATCH, type Pruning } from '@sendwell/store/db/batches';
import type { Sql } from '@sendwell/store/db/sql';

const ENTRIES_PER_STEP = 5000;

// Every run is locked before any entry, which is also the order in which `Changes` writes them.
const PRUNE = `
  WITH expired AS MATERIALIZED (
    SELECT location FROM (
      SELECT location, sum(length) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before FROM (
        SELECT ctid AS location, (data -> 'length')::int AS length FROM workflow_run WHERE finished_at < $1
        ORDER BY finished_at LIMIT ${BATCH} FOR UPDATE SKIP LOCKED
      ) AS locked
    ) AS weighed WHERE coalesce(before, 0) < ${ENTRIES_PER_STEP}
  ), runs AS (
    DELETE FROM workflow_run WHERE ctid = ANY (ARRAY(SELECT location FROM expired)) RETURNING project_id, id
  ), entries AS (
    DELETE FROM workflow_entry WHERE ctid = ANY (ARRAY(
      SELECT entry.ctid FROM runs, LATERAL (
        SELECT ctid FROM workflow_entry WHERE project_id = runs.project_id AND run_id = runs.id OFFSET 0
      ) AS entry))
  ) SELECT FROM runs`;

/** Deletes the runs that ended before `cutoff`, with their journals. */
export async function* pruneRuns(sql: Sql, cutoff: Date): Pruning {
  for (let count = 1; count > 0;) yield (count = (await sql.query(PRUNE, [cutoff])).length);
}

export async function deleteRuns(sql: Sql, projectId: string, ids: string[]): Promise<void> {
  await sql.query('DELETE FROM workflow_run WHERE project_id = $1 AND id = ANY ($2)', [projectId, ids]);
  await sql.query('DELETE FROM workflow_entry WHERE project_id = $1 AND run_id = ANY ($2)', [projectId, ids]);
}
