import { Blobs } from '@sendwell/store/db/blobs';
import { fromMs, prepared, type Query } from '@sendwell/store/db/sql';
import type { SharedBodies } from '@sendwell/store/deliveries/accept';
import { CURRENT_PARTITION } from '@sendwell/store/engine/work-sql';
import type { NewEvent } from '../../rules/events/event.ts';

const INSERT = prepared(
  'insert-events',
  `INSERT INTO event (partition, project_id, id, type, tenant, source_id, request_count, test, metadata, created_at, payload)
   SELECT ${CURRENT_PARTITION}, project_id, id, type, tenant, source_id, request_count, test IS TRUE, metadata, ${fromMs('at')}, substring($2::bytea FROM start FOR length)
   FROM json_to_recordset($1) AS given(
     project_id text, id text, type text, tenant text, source_id text, request_count int, test boolean, metadata text, at float8, start int, length int)`,
);

function insertEvents(events: NewEvent[]): Query {
  const blobs = new Blobs();
  const rows = events.map(({ payload, created_at, sending: _, ...event }) => ({
    ...event,
    at: created_at.getTime(),
    start: blobs.add(payload),
    length: payload.length,
  }));
  return [INSERT, [JSON.stringify(rows), blobs.joined()]];
}

export const eventBodies = (rows: NewEvent[]): SharedBodies<NewEvent> => ({ rows, insert: insertEvents });
