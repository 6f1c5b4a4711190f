import type { NewDelivery } from '@sendwell/core/delivery/factory';
import type { Delivery } from '@sendwell/core/delivery/model';
import { fromMs, lock, type Sql } from '../sql.ts';
import { Blobs } from '../blobs.ts';
import { DELIVERY_COLUMNS, waitingStatus } from './columns.ts';

/** Whoever makes a dedupe key live takes this first. */
export const lockDedupeKeys = (sql: Sql, projectId: string) => lock(sql, `dedupe ${projectId}`);

// FOR UPDATE waits for a result that is being recorded and then looks again, so a row that has just finished is no hit.
const LOCK_LIVE = `
  SELECT live.* FROM unnest($2::delivery_kind[], $3::text[]) AS wanted(wanted_kind, wanted_key), LATERAL (
    SELECT ${DELIVERY_COLUMNS} FROM delivery
    WHERE project_id = $1 AND kind = wanted_kind AND dedupe_key = wanted_key AND finished_at IS NULL AND cancel_reason IS NULL
    FOR UPDATE
  ) AS live`;

/** Locks the live rows that hold the dedupe keys of these deliveries, which are all of one project. */
export async function lockDedupeHits(sql: Sql, projectId: string, deliveries: NewDelivery[]): Promise<Delivery[]> {
  await lockDedupeKeys(sql, projectId);
  return sql.query(LOCK_LIVE, [
    projectId,
    deliveries.map((each) => each.kind),
    deliveries.map((each) => each.dedupe_key),
  ]);
}

// A running row keeps its claim. Its new revision tells whoever records the result to run it again.
const REFRESH = `
  UPDATE delivery SET
    payload = substring($2::bytea FROM r.start FOR r.length), content_type = r.new_content_type,
    header_names = r.new_header_names, metadata = r.new_metadata::jsonb, url = r.new_url, origin = r.new_origin,
    host = r.new_host, traceparent = r.new_traceparent, scheduled_at = ${fromMs('r.at')}, scheduled_as = r.at_text,
    expires_at = ${fromMs('r.expiry')}, due_at = due.at, first_due_at = due.at, revision = revision + 1,
    attempts_made = 0, crashes = 0, updated_at = statement_timestamp(),
    status = CASE WHEN status = 'delivering' THEN status ELSE ${waitingStatus('due.at')} END
  FROM json_to_recordset($1) AS r(
    live_id text, start int, length int, new_content_type text, new_header_names jsonb, new_metadata text, new_url text,
    new_origin text, new_host text, new_traceparent text, at float8, at_text text, expiry float8),
    LATERAL (SELECT greatest(${fromMs('r.at')}, statement_timestamp()) AS at) AS due
  WHERE id = r.live_id AND id = ANY ($3)
  RETURNING ${DELIVERY_COLUMNS}`;

/** Gives live rows the payload and time of the deliveries that hit them, and a fresh budget. */
export function refreshDeliveries(sql: Sql, hits: { liveId: string; delivery: NewDelivery }[]): Promise<Delivery[]> {
  const blobs = new Blobs();
  const rows = hits.map(({ liveId, delivery }) => ({
    live_id: liveId,
    start: blobs.add(delivery.payload),
    length: delivery.payload.length,
    new_content_type: delivery.content_type,
    new_header_names: delivery.header_names,
    new_metadata: delivery.metadata,
    new_url: delivery.url,
    new_origin: delivery.origin,
    new_host: delivery.host,
    new_traceparent: delivery.traceparent,
    at: delivery.scheduled_at,
    at_text: delivery.scheduled_as,
    expiry: delivery.expires_at,
  }));
  return sql.query(REFRESH, [JSON.stringify(rows), blobs.joined(), hits.map((hit) => hit.liveId)]);
}
