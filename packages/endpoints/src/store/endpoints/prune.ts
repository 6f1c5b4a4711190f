import { ID_PREFIX } from '@sendwell/core/delivery/model';
import { deleteBatch, deleteRows, type Pruning, untilShort } from '@sendwell/store/db/batches';
import type { Database } from '@sendwell/store/db/sql';
import { laneNameOf } from '@sendwell/store/engine/endpoint-lane';
import { IS_WAITING } from '@sendwell/store/engine/work-sql';

const hasWork = (status: string) =>
  `(SELECT true FROM work WHERE ${status} AND project_id = endpoint.project_id AND queue = ${laneNameOf('endpoint.id')} LIMIT 1)`;

// A call that found the endpoint before its deletion may still add work a few minutes after it.
const IS_GONE = `status = 'deleted' AND stopped_at < now() - interval '10 minutes'
  AND ${hasWork(`${IS_WAITING} AND status < 'delivering'`)} IS NULL AND ${hasWork(`status = 'delivering'`)} IS NULL`;

/** The tables that have rows of an endpoint's lane, with the column that names it. */
export const LANE_TABLES = {
  queue: 'name',
  rate_log: 'queue',
  queue_pace: 'queue',
  lane_pause: 'queue',
  destination: 'origin',
};

const ofLane = ([table, column]: [string, string]) =>
  `of_${table} AS (DELETE FROM ${table} USING gone WHERE ${table}.project_id = gone.project_id AND ${column} = ${laneNameOf('gone.id')})`;

const REMOVE = `
  WITH gone AS (${deleteBatch('endpoint', IS_GONE, 'project_id, id')}
  ), ${Object.entries(LANE_TABLES).map(ofLane).join(', ')} SELECT FROM gone`;

/** Removes deleted endpoints whose work has ended. Their earlier URLs stay for as long as their requests may. Expired links go too. */
export async function* pruneEndpoints(db: Database, cutoff: Date): Pruning {
  yield* untilShort(async () => (await db.query(REMOVE)).length);
  const isUnused = `moved_at < $1 AND NOT EXISTS (SELECT FROM endpoint WHERE id = endpoint_id) AND (
    SELECT true FROM record
    WHERE list_key(record.project_id, id, queue) = list_key(endpoint_move.project_id, '${ID_PREFIX.request}', ${laneNameOf('endpoint_id')})
    LIMIT 1) IS NULL`;
  yield* deleteRows(db, 'endpoint_move', isUnused, [cutoff]);
  yield* deleteRows(db, 'portal_link', 'expires_at < now()');
}
