import type { NewDelivery } from '@sendwell/core/delivery/factory';
import { type Delivery, ID_PREFIX } from '@sendwell/core/delivery/model';
import { Blobs } from '../db/blobs.ts';
import { fromMs, lock, type Sql } from '../db/sql.ts';
import { NOT_BEGUN, placeInGroup } from '../engine/groups.ts';
import { groupKeyOf, NOW, UNFINISHED, waitingStatus } from '../engine/work-sql.ts';
import { type Changed, readDeliveries } from './columns.ts';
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

/** The columns of `record` that an upsert sets as given, with their types. */
const REPLACED = {
  url: 'text',
  host: 'text',
  method: 'text',
  content_type: 'text',
  header_names: 'jsonb',
  traceparent: 'text',
  scheduled_as: 'text',
  priority: 'int',
  max_attempts: 'int',
  timeout_ms: 'int',
  backoff_initial_ms: 'int',
  backoff_max_ms: 'int',
} satisfies Partial<Record<keyof NewDelivery, string>>;
const REPLACED_NAMES = Object.keys(REPLACED) as (keyof typeof REPLACED)[];

// A waiting row that is due keeps its position unless the caller gives a later time. Otherwise frequent upserts would
// keep it at the back for ever. A running row keeps its claim and its group, and its new revision makes it run again.
const NEW_DUE_AT = `CASE WHEN r.is_later THEN greatest(${fromMs('r.at')}, ${NOW}) ELSE ${NOW} END`;
const NEW_GROUP = groupKeyOf('work', 'r.new_key');
const NEW_PLACE = placeInGroup({ project: 'work.project_id', queue: 'work.queue', group: NEW_GROUP }, NEW_DUE_AT);
const GOES_TO_BACK = `status = 'delivering' OR r.is_later OR (${NOT_BEGUN} AND due_at > ${NOW})`;

// The statuses come from `given`, so that the planner cannot start from all of `work`. A job's details are its chain.
const REFRESH = `
  WITH given AS MATERIALIZED (
    SELECT *, ${UNFINISHED} AS statuses FROM json_to_recordset($1) AS given(
      ${REPLACED_NAMES.map((name) => `new_${name} ${REPLACED[name]}`).join(', ')},
      live_id text, owner text, start int, length int, new_metadata text, new_details jsonb, new_key text, new_origin text,
      is_later boolean, at float8, expiry float8)
  ), records AS (
    UPDATE record SET ${REPLACED_NAMES.map((name) => `${name} = r.new_${name}`).join(', ')},
      payload = substring($2::bytea FROM r.start FOR r.length), metadata = r.new_metadata::jsonb, concurrency_key = r.new_key,
      details = CASE WHEN kind = 'job' THEN details ELSE r.new_details END, kept_response = NULL,
      scheduled_at = ${fromMs('r.at')}, expires_at = ${fromMs('r.expiry')}, revision = revision + 1
    FROM given r WHERE id = ANY (ARRAY[r.live_id])
  )
  UPDATE work SET origin = r.new_origin, priority = r.new_priority, payload_bytes = r.length, expires_at = ${fromMs('r.expiry')},
    group_key = CASE WHEN status = 'delivering' THEN group_key ELSE ${NEW_GROUP} END,
    due_at = CASE WHEN status = 'delivering' THEN ${NEW_DUE_AT} WHEN ${GOES_TO_BACK} THEN ${NEW_PLACE}
      WHEN status = 'scheduled' THEN least(due_at, ${NOW}) ELSE due_at END,
    first_due_at = CASE WHEN ${GOES_TO_BACK} THEN ${NEW_PLACE} ELSE first_due_at END,
    revision = revision + 1, attempts_made = 0, crashes = 0, updated_at = statement_timestamp(),
    status = CASE WHEN status = 'delivering' OR (status = 'blocked' AND NOT r.is_later AND group_key = ${NEW_GROUP}) THEN status
      ELSE ${waitingStatus(NEW_DUE_AT)} END
  FROM given r WHERE status = ANY (r.statuses) AND project_id = r.owner AND id = r.live_id`;

/** Gives locked, live rows all the fields of the deliveries that hit them, and a fresh budget. */
export async function refreshDeliveries(
  sql: Sql,
  hits: { liveId: string; delivery: NewDelivery }[],
): Promise<Changed[]> {
  const blobs = new Blobs();
  const rows = hits.map(({ liveId, delivery }) => ({
    live_id: liveId,
    owner: delivery.project_id,
    start: blobs.add(delivery.payload),
    length: delivery.payload.length,
    ...Object.fromEntries(REPLACED_NAMES.map((name) => [`new_${name}`, delivery[name]])),
    new_metadata: delivery.metadata,
    new_details: delivery.details,
    new_key: delivery.concurrency_key || undefined,
    new_origin: delivery.origin,
    is_later: (delivery.scheduled_at ?? 0) > delivery.created_at,
    at: delivery.scheduled_at,
    expiry: delivery.expires_at,
  }));
  const ids = hits.map((hit) => hit.liveId);
  const [before, , after] = await Promise.all([
    readDeliveries<Pick<Delivery, 'id' | 'group_key'>>(sql, ids, 'id, group_key'),
    sql.query(REFRESH, [JSON.stringify(rows), blobs.joined()]),
    readDeliveries(sql, ids),
  ]);
  const formerKeys = new Map(before.map((row) => [row.id, row.group_key]));
  return after.map((row) => ({ ...row, former_group_key: formerKeys.get(row.id) }));
}
