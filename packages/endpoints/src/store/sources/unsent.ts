import type { Sql } from '@sendwell/store/db/sql';
import type { Endpoint } from '../../rules/endpoints/model.ts';

const EVENTS_PER_PAGE = 500;

const UNSENT = `
  SELECT id, type, (
    SELECT true FROM record WHERE event_id = event.id AND endpoint_of(queue) = $3 LIMIT 1) IS NULL AS is_unsent
  FROM event WHERE project_id = $1 AND source_id = $2 AND request_count = 0 AND id > $4 ORDER BY id LIMIT ${EVENTS_PER_PAGE}`;

/** A page of the source's events that went to no endpoint when they came. Those are unsent that have not gone to this one since. */
export const eventsOfSource = (sql: Sql, { project_id, source_id, id }: Endpoint, after: string) =>
  sql.query<{ id: string; type: string; is_unsent: boolean }>(UNSENT, [project_id, source_id, id, after]);
