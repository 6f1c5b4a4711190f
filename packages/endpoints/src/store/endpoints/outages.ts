// An outage ends when an endpoint succeeds after several failures in a row, or is given a new URL or new credentials.
import { prepared, type Sql } from '@sendwell/store/db/sql';
import { laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';

const ROWS_PER_PAGE = 500;

/** The times are text, which keeps their microseconds. */
export type EndedOutage = Record<'id' | 'project_id' | 'since' | 'until', string>;

const ENDED = prepared(
  'ended-outages',
  `SELECT id, project_id, outage_from::text AS since, outage_until::text AS until FROM endpoint
   WHERE outage_until IS NOT NULL ORDER BY outage_until LIMIT 100`,
);

export const endedOutages = (sql: Sql) => sql.query<EndedOutage>(ENDED);

// An event whose first attempt came before the outage has failed while others succeeded, and keeps its own pace. That
// attempt is timed from its claim, which is a moment before it starts.
const RETRIES = `
  SELECT id, due_at, attempts_made > 0 AND started_at >= $3::timestamptz - interval '1 s' AND last_started_at < $4
    AND (SELECT event_id FROM record WHERE record.id = work.id AND record.partition = work.partition) IS NOT NULL
    AND (SELECT finished_at + (retry ->> 'retry_after_delay_ms')::float8 * interval '1 ms' > now() FROM attempt
      WHERE delivery_id = work.id AND sequence = attempts_recorded AND attempt.partition = work.partition) IS NOT TRUE AS is_wanted
  FROM work WHERE status = 'scheduled' AND project_id = $1 AND queue = $2 AND origin = $2 AND -priority = 0 AND (due_at, id) > ($5, $6)
  ORDER BY due_at, id LIMIT ${ROWS_PER_PAGE}`;

/** Reads a page of the endpoint's scheduled work, and gives the retries that the outage caused. `last` is where more may follow. */
export async function retriesOf(sql: Sql, outage: EndedOutage, after?: { due_at: Date; id: string }) {
  const { id, project_id, since, until } = outage;
  const values = [project_id, laneOfEndpoint(id), since, until, after?.due_at ?? '-infinity', after?.id ?? ''];
  const rows = await sql.query<{ id: string; due_at: Date; is_wanted: boolean }>(RETRIES, values);
  return { ids: rows.flatMap((row) => (row.is_wanted ? row.id : [])), last: rows[ROWS_PER_PAGE - 1] };
}

/** It does nothing if another outage has ended meanwhile. */
export async function closeOutage(sql: Sql, { id, until }: EndedOutage): Promise<void> {
  await sql.query('UPDATE endpoint SET outage_from = NULL, outage_until = NULL WHERE id = $1 AND outage_until = $2', [
    id,
    until,
  ]);
}
