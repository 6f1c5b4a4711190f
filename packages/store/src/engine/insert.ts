import type { NewDelivery } from '@sendwell/core/delivery/factory';
import { isBillable } from '@sendwell/core/delivery/model';
import { type LaneWakeup, laneWakeup, mergeWakeups, type Timer, type Wakeups } from '@sendwell/core/delivery/wakeups';
import { utcMonth } from '@sendwell/core/time';
import { Blobs } from '../db/blobs.ts';
import { arrayText, chunksOf } from '../db/chunks.ts';
import type { IdempotencyRecord } from '../db/idempotency.ts';
import { type Commit, writeIn } from '../db/optimistic.ts';
import { fromMs, prepared, type Query, type Sql } from '../db/sql.ts';
import { placeInGroup } from './groups.ts';
import { CURRENT_PARTITION, dueMs, GENERATION, NOW, waitingStatus } from './work-sql.ts';

/** The columns of `record` that a whole chunk shares and that are stored as given, with their types. */
const GIVEN = {
  kind: 'delivery_kind',
  priority: 'int',
  max_attempts: 'int',
  timeout_ms: 'int',
  backoff_initial_ms: 'int',
  backoff_max_ms: 'int',
  method: 'text',
  content_type: 'text',
  scheduled_as: 'text',
  schedule_id: 'text',
  replayed_from: 'text',
  operation_id: 'text',
  user_id: 'text',
  original_request_id: 'text',
  parent_job_id: 'text',
} satisfies Partial<Record<keyof NewDelivery, string>>;

/** Columns that often differ within a batch. A chunk has either one text, or an array named like `each_queue`. */
const VARYING = {
  project_id: 'text',
  queue: 'text',
  host: 'text',
  dedupe_key: 'text',
  api_key_id: 'text',
  traceparent: 'text',
  tracestate: 'text',
  path: 'text',
  tenant: 'text',
  event_type: 'text',
  event_id: 'text',
  header_names: 'jsonb',
  details: 'jsonb',
  metadata: 'jsonb',
} satisfies Partial<Record<keyof NewDelivery, string>>;

/** With two more, which `record` does not store as given. */
const ALL_VARYING = [...(Object.keys(VARYING) as (keyof typeof VARYING)[]), 'origin', 'concurrency_key'] as const;

const VARYING_TYPES = ALL_VARYING.map((name) => `${name} text, each_${name} jsonb`);
/** The value for the chunk's item number `n`, counted from 1. Unlike an array of text, jsonb finds it without a scan. */
const own = (name: string) => `coalesce(${name}, each_${name} ->> n - 1)`;
const VARYING_VALUES = Object.entries(VARYING).map(([name, type]) => `${own(name)}::${type}`);
const ITEMS = 'unnest(ids) AS id, generate_series(1, cardinality(ids)) AS n';

const GIVEN_KEYS = Object.keys(GIVEN) as (keyof typeof GIVEN)[];
const GIVEN_NAMES = GIVEN_KEYS.join(', ');
const GIVEN_TYPES = Object.entries(GIVEN).map((column) => column.join(' '));
const PLACE = placeInGroup({ project: 'own.project', queue: 'own.queue_name', group: 'own.group_key' }, 'chunk.due_at');

/** It limits the waits for locks from here on, if $7 says so. A statement of its own for that would cost a transaction. */
const LIMIT_WAITS = `CASE WHEN $7::text IS NULL THEN true ELSE set_config('lock_timeout', $7, true) <> '' END`;

const KEYS = `keys AS (
  INSERT INTO idempotency_record (owner, key_hash, fingerprint, response, created_at)
  SELECT owner, key_hash, fingerprint, substring($2::bytea FROM start FOR length), now() + coalesce(days - 1, 0) * interval '24 hours'
  FROM json_to_recordset($8) AS r(owner text, key_hash text, fingerprint text, days int, start int, length int) WHERE ${LIMIT_WAITS}
  RETURNING 1
),`;

// Idempotency records go in first, so that a repeat fails as a repeat and not as over the plan. The charge goes last,
// because its row lock is held until the commit.
const insertText = (hasKeys: boolean) => `
  WITH ${hasKeys ? KEYS : ''} limits AS MATERIALIZED (
    SELECT jsonb_object_agg(name, generation) AS generations, jsonb_object_agg(name, true) FILTER (WHERE ordered) AS ordered
    FROM json_to_recordset($3) AS given(project_id text, queue text), LATERAL (
      SELECT project_id || ' ' || name AS name, ordered, ${GENERATION} AS generation
      FROM queue WHERE project_id = given.project_id AND name = given.queue LIMIT 1
    ) AS found
  ), chunk AS MATERIALIZED (
    SELECT given.*, ${CURRENT_PARTITION} AS partition, due_at, ${waitingStatus('due_at')} AS status
    FROM json_to_recordset($1) AS given(
      ${[...GIVEN_TYPES, ...VARYING_TYPES].join(', ')}, scheduled_at float8, expires_at float8, occurrence_at float8,
      goes_first boolean, ids text[], times int8[], urls text, starts int[], lengths int[], sizes int[]),
    LATERAL (SELECT greatest(${fromMs('scheduled_at')}, ${NOW}) AS due_at) AS due
    ${hasKeys ? 'WHERE (SELECT count(*) FROM keys) >= 0' : ''}
  ), records AS (
    INSERT INTO record (
      ${GIVEN_NAMES}, ${Object.keys(VARYING).join(', ')}, concurrency_key,
      partition, scheduled_at, expires_at, occurrence_at, id, created_at, url, payload)
    SELECT ${GIVEN_NAMES}, ${VARYING_VALUES.join(', ')}, nullif(${own('concurrency_key')}, ''),
      partition, ${fromMs('scheduled_at')}, ${fromMs('expires_at')}, ${fromMs('occurrence_at')},
      id, ${fromMs('times[n]')}, url, substring($2::bytea FROM starts[n] FOR lengths[n])
    FROM chunk, LATERAL (SELECT ${ITEMS}, unnest(string_to_array(urls, ' ')) AS url) AS item
    RETURNING 1
  ), queued AS (
    INSERT INTO work (
      status, project_id, id, partition, queue, origin, priority, dedupe_key, schedule_id, payload_bytes,
      created_at, due_at, first_due_at, expires_at, group_key)
    SELECT status, project, id, partition, queue_name, ${own('origin')}, priority, ${own('dedupe_key')}, schedule_id,
      coalesce(sizes[n], lengths[n]), ${fromMs('times[n]')}, place, CASE WHEN goes_first THEN 'epoch' ELSE place END,
      ${fromMs('expires_at')}, group_key
    FROM limits, chunk, LATERAL (SELECT ${ITEMS}) AS item, LATERAL (
      SELECT ${own('project_id')} AS project, ${own('queue')} AS queue_name, coalesce(nullif(${own('concurrency_key')}, ''),
        CASE WHEN ordered IS NOT NULL AND ordered ? (${own('project_id')} || ' ' || ${own('queue')}) THEN '' END) AS group_key
    ) AS own, LATERAL (SELECT ${PLACE} AS place OFFSET 0) AS placed
    RETURNING 1
  ), counted AS (
    INSERT INTO stat_change (project_id, tenant, endpoint_id, accepted)
    SELECT * FROM json_to_recordset($6) AS c(project_id text, tenant text, endpoint_id text, accepted int)
  )
  SELECT ${dueMs(NOW)} AS now, generations, (
    SELECT count(charge(project_id, ${fromMs('$5')}, count, true)) FROM json_to_recordset($4) AS c(project_id text, count int)
    WHERE (SELECT count(*) FROM records) + (SELECT count(*) FROM queued) >= 0 AND ${LIMIT_WAITS}
  ) AS charged FROM limits`;

const INSERT = prepared('insert-deliveries', insertText(false));
const INSERT_WITH_KEYS = prepared('insert-deliveries-with-keys', insertText(true));

/** What neighbours in a batch usually have in common. */
function sharedOf(delivery: NewDelivery) {
  const { scheduled_at, expires_at, occurrence_at, goes_first, late_bytes } = delivery;
  const shared = { scheduled_at, expires_at, occurrence_at, goes_first, has_late_bytes: late_bytes !== undefined };
  for (const name of GIVEN_KEYS) (shared as Record<string, unknown>)[name] = delivery[name];
  return shared;
}

const asText = (value: object | string | null | undefined) =>
  value && typeof value === 'object' ? JSON.stringify(value) : value;

function varyingOf(items: NewDelivery[]) {
  const columns: Record<string, unknown> = {};
  for (const name of ALL_VARYING) {
    const texts = items.map((each) => asText(each[name]));
    if (texts.every((text) => text === texts[0])) columns[name] = texts[0];
    else columns[`each_${name}`] = texts;
  }
  return columns;
}

const queueKey = ({ project_id, queue }: NewDelivery) => `${project_id} ${queue}`;

const laneOf = ({ project_id, queue, origin, concurrency_key }: NewDelivery) => ({
  project_id,
  queue,
  origin,
  keyed: concurrency_key !== '',
});

function charges(deliveries: NewDelivery[]) {
  const counts = new Map<string, number>();
  for (const { kind, project_id } of deliveries) {
    if (isBillable(kind)) counts.set(project_id, (counts.get(project_id) ?? 0) + 1);
  }
  return [...counts.keys()].sort().map((project_id) => ({ project_id, count: counts.get(project_id) }));
}

const statChanges = (deliveries: NewDelivery[]) =>
  chunksOf(deliveries, ({ project_id, tenant, endpoint_id }) => ({ project_id, tenant, endpoint_id })).map(
    ({ shared, items }) => ({ ...shared, accepted: items.length }),
  );

interface InsertOptions {
  records?: IdempotencyRecord[];
  /** The deliveries to charge for and to count, if they are not those that this statement stores. */
  charged?: NewDelivery[];
  lockWaitMs?: number | undefined;
}

interface Inserted {
  now: number;
  generations: Record<string, number | null> | null;
}

/**
 * Stores deliveries, their charge to the plan, their count and any idempotency records, in one statement. It fails with
 * `isOverPlan` past a plan's limit, and violates `idempotency_record_pkey` on a repeat. Publish the wake-ups after the commit.
 */
export function insertion(
  deliveries: NewDelivery[],
  { records = [], charged = deliveries, lockWaitMs }: InsertOptions = {},
): Commit<Wakeups> {
  if (deliveries.length + records.length === 0) return { queries: [], read: () => ({}) };
  const blobs = new Blobs();
  const chunks = chunksOf(deliveries, sharedOf);
  const rows = chunks.map(({ shared, items }) => ({
    ...shared,
    ...varyingOf(items),
    ids: arrayText(items, (each) => each.id),
    times: arrayText(items, (each) => each.created_at),
    // A parsed URL holds no space.
    urls: items.map((each) => each.url).join(' '),
    starts: arrayText(items, (each) => blobs.add(each.payload)),
    lengths: arrayText(items, (each) => each.payload.length),
    sizes: shared.has_late_bytes ? arrayText(items, (each) => each.payload.length + each.late_bytes!) : undefined,
  }));
  // In key order, so that two processes with the same keys wait for each other and do not deadlock.
  const recordRows = records
    .map(({ response, ...record }) => ({ ...record, start: blobs.add(response), length: response.length }))
    .sort((a, b) => ((a.owner === b.owner ? a.key_hash < b.key_hash : a.owner < b.owner) ? -1 : 1));
  const laneChunks = chunks.map(({ items }) => chunksOf(items, laneOf));
  const queues = new Map(laneChunks.flat().map(({ items: [first] }) => [queueKey(first!), first!]));
  const values = [
    JSON.stringify(rows),
    blobs.joined(),
    JSON.stringify([...queues.values()].map(({ project_id, queue }) => ({ project_id, queue }))),
    JSON.stringify(charges(charged)),
    utcMonth(deliveries[0]?.created_at ?? 0).start,
    JSON.stringify(statChanges(charged)),
    lockWaitMs,
  ];
  const query: Query =
    records.length > 0 ? [INSERT_WITH_KEYS, [...values, JSON.stringify(recordRows)]] : [INSERT, values];

  function wakeupsOf({ now, generations }: Inserted): Wakeups {
    const lanes: LaneWakeup[] = [];
    const timers: Timer[] = [];
    chunks.forEach(({ shared, items }, index) => {
      const due_at = shared.scheduled_at ?? now;
      if (due_at > now) for (const { id } of items) timers.push({ id, due_at });
      else
        for (const {
          shared: { keyed },
          items: [first],
        } of laneChunks[index]!)
          lanes.push({ keyed, generation: generations?.[queueKey(first!)] ?? null, ...laneWakeup(first!, now) });
    });
    return mergeWakeups([{ lanes, timers }]);
  }
  return { queries: [query], read: (rowsOf) => wakeupsOf(rowsOf<Inserted>(query)[0]!) };
}

/** `insertion`, in the caller's transaction. */
export const insertDeliveries = (sql: Sql, deliveries: NewDelivery[]) => writeIn(sql, insertion(deliveries));
