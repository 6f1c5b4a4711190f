// An event's payload must live as long as any of its requests. A request may have been moved to a newer partition, or
// have been made there by a replay, so its event follows it before the event's own partition is emptied.
import type { Pruning } from '@sendwell/store/db/batches';
import type { Database } from '@sendwell/store/db/sql';
import type { PartitionedTable } from '@sendwell/store/retention/partitions';
import { isOld } from '@sendwell/store/retention/trim';

const REQUESTS_PER_STEP = 200;

// Ids sort by time, so few requests in newer partitions have an event as old as this partition's newest.
const MOVE_EVENTS = `
  WITH wanted AS MATERIALIZED (
    SELECT DISTINCT project_id, event_id FROM (
      SELECT project_id, event_id FROM record WHERE partition <> $1 AND event_id > $2 AND event_id <= $3
      ORDER BY event_id LIMIT ${REQUESTS_PER_STEP}
    ) AS request
  ), moved AS (
    UPDATE event SET partition = (
      SELECT number FROM partition WHERE number = ANY (ARRAY(SELECT DISTINCT partition FROM record WHERE event_id = wanted.event_id))
      ORDER BY started_at DESC LIMIT 1
    ) FROM wanted WHERE event.project_id = wanted.project_id AND event.id = ANY (ARRAY[wanted.event_id]) AND event.partition = $1
    RETURNING 1
  )
  SELECT max(event_id) AS last, (SELECT count(*) FROM moved) AS count FROM wanted`;

/** Moves the events that requests in newer partitions still need out of the oldest one. */
async function* moveNeededEvents(db: Database, partition: number): Pruning {
  const [newest] = await db.query<{ id: string | null }>('SELECT max(id) AS id FROM event WHERE partition = $1', [
    partition,
  ]);
  for (let after: string | null = ''; after !== null;) {
    const [step]: { last: string | null; count: number }[] = await db.query(MOVE_EVENTS, [
      partition,
      after,
      newest!.id,
    ]);
    after = step!.last;
    if (after !== null) yield step!.count;
  }
}

const IS_UNWANTED = `${isOld('created_at')} AND NOT EXISTS (SELECT FROM record WHERE event_id = event.id)`;

export const eventTable: PartitionedTable = {
  name: 'event',
  moveNeeded: moveNeededEvents,
  trimming: {
    find: `SELECT project_id, id FROM event WHERE ${IS_UNWANTED}`,
    remove: `
      DELETE FROM event WHERE partition = $1 AND ctid = ANY (ARRAY(
        SELECT locked.ctid FROM json_to_recordset($3) AS found(project_id text, id text), LATERAL (
          SELECT ctid FROM event WHERE project_id = found.project_id AND id = found.id AND ${IS_UNWANTED} FOR UPDATE SKIP LOCKED
        ) AS locked
      )) RETURNING 1`,
  },
};
