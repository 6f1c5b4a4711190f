import type { NewDelivery } from '@sendwell/core/delivery/factory';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { Blobs } from '../db/blobs.ts';
import type { Commit } from '../db/optimistic.ts';
import { fromMs, prepared, type Query } from '../db/sql.ts';
import { NOT_BEGUN, placeInGroup } from '../engine/groups.ts';
import { groupKeyOf, NOW, UNFINISHED, waitingStatus } from '../engine/work-sql.ts';
import { type Changed, wakeupsAfterChange } from './columns.ts';

/** The columns of `record` that an upsert sets as given, with their types. */
const REPLACED = {
  url: 'text',
  host: 'text',
  method: 'text',
  content_type: 'text',
  header_names: 'jsonb',
  api_key_id: 'text',
  traceparent: 'text',
  tracestate: 'text',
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
const REFRESH = prepared(
  'refresh',
  `WITH given AS MATERIALIZED (
    SELECT *, ${UNFINISHED} AS statuses, (
      SELECT group_key FROM work WHERE status = ANY (${UNFINISHED}) AND project_id = owner AND id = live_id
    ) AS former_group_key FROM json_to_recordset($1) AS given(
      ${REPLACED_NAMES.map((name) => `new_${name} ${REPLACED[name]}`).join(', ')},
      live_id text, owner text, new_tenant text, start int, length int, new_metadata text, new_details jsonb, new_key text, new_origin text,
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
  FROM given r WHERE status = ANY (r.statuses) AND project_id = r.owner AND id = r.live_id
  RETURNING id, project_id, status, queue, origin, priority, due_at, group_key, r.former_group_key, r.new_tenant AS tenant`,
);

/** Gives locked, live rows all the fields of the deliveries that hit them, and a fresh budget. */
export function refresh(hits: { liveId: string; delivery: NewDelivery }[]): Commit<Wakeups> {
  if (hits.length === 0) return { queries: [], read: () => ({}) };
  const blobs = new Blobs();
  const rows = hits.map(({ liveId, delivery }) => ({
    live_id: liveId,
    owner: delivery.project_id,
    new_tenant: delivery.tenant,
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
  const query: Query = [REFRESH, [JSON.stringify(rows), blobs.joined()]];
  return { queries: [query], read: (rowsOf) => wakeupsAfterChange(rowsOf<Changed>(query)) };
}
