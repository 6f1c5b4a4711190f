import type { NewDelivery } from '@sendwell/core/delivery/factory';
import { type Delivery, ID_PREFIX } from '@sendwell/core/delivery/model';
import { Blobs } from '../blobs.ts';
import { UNFINISHED, waitingStatus } from '../engine/work-sql.ts';
import { fromMs, lock, type Sql } from '../sql.ts';
import { readDeliveries } from './columns.ts';
import { lockInOrder } from './lock.ts';

/** Whoever makes a dedupe key live takes this first. */
export const lockDedupeKeys = (sql: Sql, projectId: string) => lock(sql, `dedupe ${projectId}`);

const HOLDERS = `
  SELECT holder.id FROM unnest($2::text[], $3::text[]) AS wanted(prefix, key), LATERAL (
    SELECT id FROM work WHERE project_id = $1 AND dedupe_key = wanted.key AND left(id, 3) = wanted.prefix
      AND cancel_reason IS NULL LIMIT 1
  ) AS holder`;

// The lock waits for a result that is being written, so a row that has just finished or been cancelled is no hit.
const LOCK_HOLDERS = `SELECT id FROM (${lockInOrder(HOLDERS)}) AS w WHERE cancel_reason IS NULL`;

/** Locks the live rows that hold the dedupe keys of these deliveries, which are all of one project. */
export async function lockDedupeHits(sql: Sql, projectId: string, deliveries: NewDelivery[]): Promise<Delivery[]> {
  const values = [projectId, deliveries.map((each) => ID_PREFIX[each.kind]), deliveries.map((each) => each.dedupe_key)];
  const [, hits] = await Promise.all([lockDedupeKeys(sql, projectId), sql.query<{ id: string }>(LOCK_HOLDERS, values)]);
  const ids = hits.map((hit) => hit.id);
  return ids.length > 0 ? readDeliveries(sql, ids) : [];
}

// A waiting row that is due keeps its position unless the caller gives a later time. Otherwise frequent upserts would
// keep it at the back for ever. A running row keeps its claim, and its new revision makes it run again.
const NOW = 'statement_timestamp()::timestamptz(3)';
const NEW_DUE_AT = `greatest(${fromMs('r.at')}, ${NOW})`;
const unlessDue = (column: string) =>
  `CASE WHEN status = 'delivering' OR r.is_later THEN ${NEW_DUE_AT} ELSE least(${column}, ${NOW}) END`;

// The statuses come from `given`, so that the planner cannot start from all of `work`.
const REFRESH = `
  WITH given AS MATERIALIZED (
    SELECT *, ${UNFINISHED} AS statuses FROM json_to_recordset($1) AS given(
      live_id text, owner text, start int, length int, new_content_type text, new_header_names jsonb, new_metadata text,
      new_url text, new_origin text, new_host text, new_traceparent text, is_later boolean, at float8, at_text text, expiry float8)
  ), records AS (
    UPDATE record SET payload = substring($2::bytea FROM r.start FOR r.length), content_type = r.new_content_type,
      header_names = r.new_header_names, metadata = r.new_metadata::jsonb, url = r.new_url, host = r.new_host,
      traceparent = r.new_traceparent, scheduled_at = ${fromMs('r.at')}, scheduled_as = r.at_text,
      expires_at = ${fromMs('r.expiry')}, revision = revision + 1
    FROM given r WHERE id = ANY (ARRAY[r.live_id])
  )
  UPDATE work SET origin = r.new_origin, payload_bytes = r.length, expires_at = ${fromMs('r.expiry')},
    due_at = ${unlessDue('due_at')}, first_due_at = ${unlessDue('first_due_at')},
    revision = revision + 1, attempts_made = 0, crashes = 0, updated_at = statement_timestamp(),
    status = CASE WHEN status = 'delivering' OR (status = 'blocked' AND NOT r.is_later) THEN status
      ELSE ${waitingStatus(NEW_DUE_AT)} END
  FROM given r WHERE status = ANY (r.statuses) AND project_id = r.owner AND id = r.live_id`;

/** Gives locked, live rows the payload and time of the deliveries that hit them, and a fresh budget. */
export async function refreshDeliveries(
  sql: Sql,
  hits: { liveId: string; delivery: NewDelivery }[],
): Promise<Delivery[]> {
  const blobs = new Blobs();
  const rows = hits.map(({ liveId, delivery }) => ({
    live_id: liveId,
    owner: delivery.project_id,
    start: blobs.add(delivery.payload),
    length: delivery.payload.length,
    new_content_type: delivery.content_type,
    new_header_names: delivery.header_names,
    new_metadata: delivery.metadata,
    new_url: delivery.url,
    new_origin: delivery.origin,
    new_host: delivery.host,
    new_traceparent: delivery.traceparent,
    is_later: (delivery.scheduled_at ?? 0) > delivery.created_at,
    at: delivery.scheduled_at,
    at_text: delivery.scheduled_as,
    expiry: delivery.expires_at,
  }));
  const ids = hits.map((hit) => hit.liveId);
  return (await Promise.all([sql.query(REFRESH, [JSON.stringify(rows), blobs.joined()]), readDeliveries(sql, ids)]))[1];
}
