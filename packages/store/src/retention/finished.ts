import type { Kind } from '@sendwell/core/delivery/model';
import type { Database } from '../sql.ts';
import { alongIndexes, BATCH, deleteDeliveries, type Pruning } from './batches.ts';

const PROJECTS_PER_STEP = 200;

interface Finished {
  id: string;
  at: string;
}

const DUE_KINDS = `
  SELECT id, ARRAY(
    SELECT wanted::text FROM unnest(enum_range(NULL::delivery_kind)) AS wanted
    WHERE (SELECT min(finished_at) FROM delivery WHERE project_id = project.id AND kind = wanted) < $2
  ) AS kinds
  FROM project WHERE id > $1 ORDER BY id LIMIT ${PROJECTS_PER_STEP}`;

// Jobs that must be kept stay at the head of the index, so each step goes on from where the last one ended.
const NEXT_FINISHED = `
  SELECT id, finished_at::text AS at FROM delivery
  WHERE project_id = $1 AND kind = $2 AND finished_at >= $4 AND finished_at < $3 AND (finished_at, id) > ($4, $5)
  ORDER BY finished_at, id LIMIT ${BATCH}`;

// OFFSET keeps it one probe for each row, and not a hash of every live job.
const CHAIN_IS_LIVE = `EXISTS (
  SELECT FROM delivery AS other
  WHERE other.project_id = delivery.project_id AND other.original_request_id = delivery.original_request_id
    AND other.finished_at IS NULL OFFSET 0)`;

// The time is checked again under the row's lock, because a finished job can be retried.
const DELETABLE = `id = ANY ($1) AND coalesce(finished_at, 'infinity') < $2 AND NOT (kind = 'job' AND ${CHAIN_IS_LIVE})`;

async function* pruneKind(db: Database, projectId: string, kind: Kind, before: Date): Pruning {
  const stepAfter = ({ at, id }: Finished) =>
    alongIndexes(db, async (sql) => {
      const rows = await sql.query<Finished>(NEXT_FINISHED, [projectId, kind, before, at, id]);
      return {
        last: rows[BATCH - 1],
        deleted: await deleteDeliveries(sql, DELETABLE, [rows.map((row) => row.id), before]),
      };
    });
  for (let last: Finished | undefined = { id: '', at: '-infinity' }; last;) {
    const step = await stepAfter(last);
    last = step.last;
    yield step.deleted;
  }
}

/** Deletes the work that finished before this time, with its attempts. A job stays while any job of its chain is live. */
export async function* pruneFinished(db: Database, before: Date): Pruning {
  let after: string | undefined = '';
  while (after !== undefined) {
    const values = [after, before];
    const projects: { id: string; kinds: Kind[] }[] = await alongIndexes(db, (sql) => sql.query(DUE_KINDS, values));
    yield 0;
    for (const { id, kinds } of projects) for (const kind of kinds) yield* pruneKind(db, id, kind, before);
    after = projects[PROJECTS_PER_STEP - 1]?.id;
  }
}
