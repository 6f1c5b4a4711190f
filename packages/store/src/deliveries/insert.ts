import type { NewDelivery } from '@sendwell/core/delivery/factory';
import { isBillable } from '@sendwell/core/delivery/model';
import { type Wakeups, wakeupsFor } from '@sendwell/core/delivery/wakeups';
import { utcMonth } from '@sendwell/core/time';
import type { IdempotencyRecord } from '../idempotency.ts';
import { fromMs, prepared, type Sql, toMs } from '../sql.ts';
import { Blobs } from '../blobs.ts';

// Receipts go in first, so that a repeat fails as a repeat and not as over the plan. The charge goes last, because
// its row lock is held until the commit and all of a project's writers pass through it.
const INSERT = prepared(
  'insert-deliveries',
  `WITH receipts AS (
    INSERT INTO idempotency_record (owner, key_hash, fingerprint, response)
    SELECT owner, key_hash, fingerprint, substring($2::bytea FROM start FOR length)
    FROM json_to_recordset($3) AS r(owner text, key_hash text, fingerprint text, start int, length int)
    RETURNING 1
  ), deliveries AS (
    INSERT INTO delivery (
      id, project_id, kind, status, priority, due_at, first_due_at, created_at, updated_at, max_attempts, timeout_ms,
      backoff_initial_ms, backoff_max_ms, queue, origin, concurrency_key, host, method, url, scheduled_at, scheduled_as,
      expires_at, dedupe_key, schedule_id, occurrence_at, replayed_from, traceparent, operation_id, user_id,
      original_request_id, parent_job_id, content_type, header_names, metadata, details, payload)
    SELECT
      id, project_id, kind, CASE WHEN due_at > statement_timestamp() THEN 'scheduled' ELSE 'queued' END::delivery_status,
      priority, due_at, due_at, ${fromMs('created_at')}, ${fromMs('created_at')}, max_attempts, timeout_ms,
      backoff_initial_ms, backoff_max_ms, queue, origin, concurrency_key, host, method, url, ${fromMs('scheduled_at')},
      scheduled_as, ${fromMs('expires_at')}, dedupe_key, schedule_id, ${fromMs('occurrence_at')}, replayed_from,
      traceparent, operation_id, user_id, original_request_id, parent_job_id, content_type, header_names,
      metadata::jsonb, details, substring($2::bytea FROM start FOR payload)
    FROM json_to_recordset($1) AS d(
      id text, project_id text, kind delivery_kind, priority int, created_at bigint, max_attempts int, timeout_ms int,
      backoff_initial_ms int, backoff_max_ms int, queue text, origin text, concurrency_key text, host text, method text,
      url text, scheduled_at float8, scheduled_as text, expires_at float8, dedupe_key text, schedule_id text,
      occurrence_at float8, replayed_from text, traceparent text, operation_id text, user_id text,
      original_request_id text, parent_job_id text, content_type text, header_names jsonb, metadata text, details jsonb,
      start int, payload int),
      LATERAL (SELECT greatest(${fromMs('scheduled_at')}, statement_timestamp()) AS due_at) AS due
    WHERE (SELECT count(*) FROM receipts) >= 0
    RETURNING 1
  ), charge AS (
    INSERT INTO usage (project_id, month, used, allowed)
    SELECT project_id, ${fromMs('$5')}, count, (SELECT monthly_requests FROM project WHERE id = project_id)
    FROM json_to_recordset($4) AS c(project_id text, count int)
    WHERE (SELECT count(*) FROM deliveries) >= 0
    ON CONFLICT (project_id, month) DO UPDATE SET used = usage.used + excluded.used, allowed = excluded.allowed
    RETURNING 1
  )
  SELECT ${toMs('statement_timestamp()')} AS now, (SELECT count(*) FROM charge) AS charged`,
);

function charges(deliveries: NewDelivery[]) {
  const counts = new Map<string, number>();
  for (const { kind, project_id } of deliveries) {
    if (isBillable(kind)) counts.set(project_id, (counts.get(project_id) ?? 0) + 1);
  }
  return [...counts.keys()].sort().map((project_id) => ({ project_id, count: counts.get(project_id) }));
}

/**
 * Stores deliveries, their charge to the plan and any receipts, in one statement. It violates `usage_within_plan`
 * past a plan's limit and `idempotency_record_pkey` on a repeat. Publish the wake-ups after the commit.
 */
export async function insertDeliveries(
  sql: Sql,
  deliveries: NewDelivery[],
  records: IdempotencyRecord[] = [],
): Promise<Wakeups> {
  if (deliveries.length + records.length === 0) return {};
  const blobs = new Blobs();
  const rows = deliveries.map((each) => ({ start: blobs.add(each.payload), ...each, payload: each.payload.length }));
  // In key order, so that two processes with the same keys wait for each other and do not deadlock.
  const recordRows = records
    .map(({ response, ...record }) => ({ ...record, start: blobs.add(response), length: response.length }))
    .sort((a, b) => (a.key_hash < b.key_hash ? -1 : 1));
  const [result] = await sql.query<{ now: number }>(INSERT, [
    JSON.stringify(rows),
    blobs.joined(),
    JSON.stringify(recordRows),
    JSON.stringify(charges(deliveries)),
    utcMonth(deliveries[0]?.created_at ?? 0).start,
  ]);
  const now = result!.now;
  return wakeupsFor(deliveries, now, (delivery) => Math.max(delivery.scheduled_at ?? 0, now));
}
