import type { NewDelivery } from '@sendwell/core/delivery/factory';
import { isBillable } from '@sendwell/core/delivery/model';
import { type LaneWakeup, laneWakeup, mergeWakeups, type Timer, type Wakeups } from '@sendwell/core/delivery/wakeups';
import { utcMonth } from '@sendwell/core/time';
import { Blobs } from '../blobs.ts';
import { CURRENT_PARTITION, dueMs, GENERATION, waitingStatus } from '../engine/work-sql.ts';
import type { IdempotencyRecord } from '../idempotency.ts';
import { arrayText, runsOf } from '../runs.ts';
import { fromMs, prepared, type Sql } from '../sql.ts';

/** The columns of `record` that are stored as given, with their types. */
const GIVEN = {
  project_id: 'text',
  kind: 'delivery_kind',
  priority: 'int',
  max_attempts: 'int',
  timeout_ms: 'int',
  backoff_initial_ms: 'int',
  backoff_max_ms: 'int',
  queue: 'text',
  host: 'text',
  method: 'text',
  content_type: 'text',
  scheduled_as: 'text',
  dedupe_key: 'text',
  schedule_id: 'text',
  replayed_from: 'text',
  traceparent: 'text',
  operation_id: 'text',
  user_id: 'text',
  original_request_id: 'text',
  parent_job_id: 'text',
  path: 'text',
  tenant: 'text',
  event_type: 'text',
  header_names: 'jsonb',
  details: 'jsonb',
} satisfies Partial<Record<keyof NewDelivery, string>>;

const GIVEN_NAMES = Object.keys(GIVEN).join(', ');
const GIVEN_TYPES = Object.entries(GIVEN).map((column) => column.join(' '));
const NOW = 'statement_timestamp()::timestamptz(3)';

// Without a count under the present limit, the project is taken to be full, which makes the caller count.
const UNFINISHED_OFFSET = `coalesce(
  CASE WHEN usage.max_unfinished = excluded.max_unfinished THEN usage.unfinished_offset END, excluded.max_unfinished)`;

// Idempotency records go in first, so that a repeat fails as a repeat and not as over the plan. The charge goes last,
// because its row lock is held until the commit and all of a project's writers pass through it.
const INSERT = prepared(
  'insert-deliveries',
  `WITH keys AS (
    INSERT INTO idempotency_record (owner, key_hash, fingerprint, response)
    SELECT owner, key_hash, fingerprint, substring($2::bytea FROM start FOR length)
    FROM json_to_recordset($3) AS r(owner text, key_hash text, fingerprint text, start int, length int)
    RETURNING 1
  ), run AS MATERIALIZED (
    SELECT given.*, q.generation, ${CURRENT_PARTITION} AS partition, greatest(${fromMs('scheduled_at')}, ${NOW}) AS due_at,
      coalesce(concurrency_key, CASE WHEN q.ordered THEN '' END) AS group_key
    FROM json_to_recordset($1) AS given(
      ${GIVEN_TYPES.join(', ')}, origin text, concurrency_key text, metadata text, scheduled_at float8, expires_at float8,
      occurrence_at float8, goes_first boolean, ids text, times text, urls text, starts text, lengths text, event_ids text, sizes text)
    LEFT JOIN LATERAL (
      SELECT ordered, ${GENERATION} AS generation FROM queue WHERE project_id = given.project_id AND name = given.queue LIMIT 1
    ) AS q ON true
    WHERE (SELECT count(*) FROM keys) >= 0
  ), records AS (
    INSERT INTO record (
      ${GIVEN_NAMES}, partition, concurrency_key, metadata, scheduled_at, expires_at, occurrence_at, id, created_at, url, event_id, payload)
    SELECT ${GIVEN_NAMES}, partition, concurrency_key, metadata::jsonb, ${fromMs('scheduled_at')}, ${fromMs('expires_at')},
      ${fromMs('occurrence_at')}, id, ${fromMs('time')}, url, event_id, substring($2::bytea FROM start FOR length)
    FROM run, unnest(ids::text[], times::int8[], string_to_array(urls, ' '), starts::int[], lengths::int[], event_ids::text[])
      AS item(id, time, url, start, length, event_id)
    RETURNING 1
  ), queued AS (
    INSERT INTO work (
      status, project_id, id, partition, queue, origin, priority, group_key, dedupe_key, schedule_id, payload_bytes,
      created_at, due_at, first_due_at, expires_at)
    SELECT ${waitingStatus('due_at')}, project_id, id, partition, queue, origin, priority, group_key, dedupe_key, schedule_id, length,
      ${fromMs('time')}, due_at, CASE WHEN goes_first THEN 'epoch' ELSE due_at END, ${fromMs('expires_at')}
    FROM run, unnest(ids::text[], times::int8[], coalesce(sizes, lengths)::int[]) AS item(id, time, length)
    RETURNING 1
  ), charge AS (
    INSERT INTO usage (project_id, month, used, allowed, max_unfinished)
    SELECT project_id, ${fromMs('$5')}, count, monthly_requests, max_unfinished
    FROM json_to_recordset($4) AS c(project_id text, count int)
    LEFT JOIN LATERAL (SELECT monthly_requests, max_unfinished FROM project WHERE id = project_id LIMIT 1) AS plan ON true
    WHERE (SELECT count(*) FROM records) + (SELECT count(*) FROM queued) >= 0
    ON CONFLICT (project_id, month) DO UPDATE SET used = usage.used + excluded.used, allowed = excluded.allowed,
      max_unfinished = excluded.max_unfinished, unfinished_offset = ${UNFINISHED_OFFSET}
    RETURNING 1
  )
  SELECT ${dueMs(NOW)} AS now, (SELECT json_agg(generation) FROM run) AS generations, (SELECT count(*) FROM charge) AS charged`,
);

/** What neighbours in a batch usually have in common. */
const sharedOf = (delivery: NewDelivery) => ({
  ...delivery,
  id: undefined,
  created_at: undefined,
  url: undefined,
  payload: undefined,
  event_id: undefined,
  event_bytes: undefined,
  concurrency_key: delivery.concurrency_key || undefined,
});

function charges(deliveries: NewDelivery[]) {
  const counts = new Map<string, number>();
  for (const { kind, project_id } of deliveries) {
    if (isBillable(kind)) counts.set(project_id, (counts.get(project_id) ?? 0) + 1);
  }
  return [...counts.keys()].sort().map((project_id) => ({ project_id, count: counts.get(project_id) }));
}

/**
 * Stores deliveries, their charge to the plan and any idempotency records, in one statement. It fails with
 * `isOverPlan` past a plan's limit, and violates `idempotency_record_pkey` on a repeat. Publish the wake-ups after the commit.
 */
export async function insertDeliveries(
  sql: Sql,
  deliveries: NewDelivery[],
  records: IdempotencyRecord[] = [],
): Promise<Wakeups> {
  if (deliveries.length + records.length === 0) return {};
  const blobs = new Blobs();
  const runs = runsOf(deliveries, sharedOf);
  const rows = runs.map(({ shared, items }) => ({
    ...shared,
    ids: arrayText(items, (each) => each.id),
    times: arrayText(items, (each) => each.created_at),
    // A parsed URL holds no space.
    urls: items.map((each) => each.url).join(' '),
    starts: arrayText(items, (each) => blobs.add(each.payload)),
    lengths: arrayText(items, (each) => each.payload.length),
    event_ids: shared.event_type && arrayText(items, (each) => each.event_id!),
    sizes: shared.event_type && arrayText(items, (each) => each.payload.length + each.event_bytes!),
  }));
  // In key order, so that two processes with the same keys wait for each other and do not deadlock.
  const recordRows = records
    .map(({ response, ...record }) => ({ ...record, start: blobs.add(response), length: response.length }))
    .sort((a, b) => (a.key_hash < b.key_hash ? -1 : 1));
  const [result] = await sql.query<{ now: number; generations: (number | null)[] }>(INSERT, [
    JSON.stringify(rows),
    blobs.joined(),
    JSON.stringify(recordRows),
    JSON.stringify(charges(deliveries)),
    utcMonth(deliveries[0]?.created_at ?? 0).start,
  ]);

  const { now, generations } = result!;
  const lanes: LaneWakeup[] = [];
  const timers: Timer[] = [];
  runs.forEach(({ shared, items }, index) => {
    const due_at = shared.scheduled_at ?? now;
    if (due_at > now) for (const { id } of items) timers.push({ id, due_at });
    else lanes.push({ ...laneWakeup(shared, now), keyed: !!shared.concurrency_key, generation: generations[index] });
  });
  return mergeWakeups([{ lanes, timers }]);
}
