import type { EnqueuedJob } from '@sendwell/core/jobs/schemas';
import { DAY } from '@sendwell/core/time';
import type { Cluster } from './harness.ts';

// The first nine characters of an id are its creation time in base 36.
const STAMP = `(SELECT string_agg(substr('0123456789abcdefghijklmnopqrstuvwxyz', (ms / (36 ^ place)::bigint % 36)::int + 1, 1), '' ORDER BY place DESC)
  FROM generate_series(0, 8) AS place)`;

const FILL = `
  WITH numbered AS (
    SELECT n, (extract(epoch FROM now()) * 1000)::bigint - $4::bigint + n * $5::bigint / $2 AS ms,
      'h' || CASE WHEN n % 9973 = 0 THEN 999 ELSE n % 7 * (n % 11) END || '.example.com' AS host
    FROM generate_series(1, $2::int) AS n
  ), shaped AS (
    SELECT *, to_timestamp(ms / 1000.0) AS created, 'req_' || ${STAMP} || left(md5($3 || n), 15) AS id,
      CASE WHEN $3 <> 'finished' THEN $3 WHEN n % 50 = 0 THEN 'failed' WHEN n % 1001 = 0 THEN 'cancelled' ELSE 'succeeded' END::delivery_status AS status
    FROM numbered
  ), inserted AS (
    INSERT INTO delivery (
      id, project_id, kind, status, priority, due_at, first_due_at, created_at, updated_at, max_attempts, timeout_ms, backoff_initial_ms,
      backoff_max_ms, attempts_made, attempts_recorded, queue, origin, concurrency_key, host, method, url, response_status, end_reason,
      scheduled_at, started_at, finished_at, dedupe_key, schedule_id, content_type, metadata, payload)
    SELECT shaped.id, model.project_id, 'request', shaped.status, 0, due, due, created, created, 10, 30000, 5000, 21600000, tried, tried,
      coalesce($6, CASE WHEN n % 5003 = 0 THEN 'rare' WHEN n % 4 = 0 THEN 'mail' ELSE 'default' END), 'https://' || shaped.host, '', shaped.host, 'POST',
      'https://' || shaped.host || '/hooks/' || n % 5000,
      CASE shaped.status WHEN 'succeeded' THEN 200 WHEN 'failed' THEN CASE WHEN n % 7000 = 0 THEN 410 ELSE 503 END END,
      CASE shaped.status WHEN 'failed' THEN 'exhausted' WHEN 'cancelled' THEN 'cancelled-by-admin' END,
      CASE WHEN $3 = 'scheduled' THEN due END, CASE WHEN tried = 1 THEN created END,
      CASE WHEN $3 = 'finished' THEN created + interval '40 ms' END, CASE WHEN n % 10 = 1 THEN $3 || '-' || n END,
      CASE WHEN $3 = 'finished' AND n % 20 = 3 THEN 'sch_' || lpad((n % 300)::text, 24, '0') END, 'application/json',
      CASE WHEN n % 2 = 0 THEN jsonb_build_object('order', $3 || '-' || n, 'customer', n % 2000, 'tier', 't' || n % 3) END, model.payload
    FROM shaped, (SELECT project_id, payload FROM delivery WHERE id = $1) AS model,
      LATERAL (SELECT (shaped.status IN ('succeeded', 'failed'))::int AS tried,
        CASE WHEN $3 = 'scheduled' THEN now() + interval '1 day' + n % 90000 * interval '1 minute' ELSE created END AS due) AS facts
    RETURNING id, status, response_status, created_at, attempts_made
  )
  INSERT INTO attempt (delivery_id, sequence, number, started_at, finished_at, response_status, succeeded)
  SELECT id, 1, 1, created_at, created_at + interval '40 ms', response_status, status = 'succeeded' FROM inserted WHERE attempts_made = 1`;

type Fillable = Pick<Cluster, 'sql' | 'client'>;

/** As autovacuum and the checkpointer would have, over the weeks that the rows stand for. */
export async function settle(cluster: Fillable): Promise<void> {
  await cluster.sql('VACUUM ANALYZE');
  await cluster.sql('CHECKPOINT');
}

/**
 * Writes a history straight into the default project: finished requests over 20 days, and after them, future ones and
 * due ones in the paused queue `held`. Their hosts are never contacted. Rare values: host h999.example.com, queue rare, status 410.
 */
export async function fill(cluster: Fillable, { finished = 0, future = 0, held = 0 }): Promise<void> {
  const model = { url: 'https://example.com/', delay: '3000d', body: { note: 'x'.repeat(480) } };
  const { id } = await cluster.client.call<{ id: string }>('POST', '/v1/requests', model);
  if (held > 0)
    await cluster.sql(
      `INSERT INTO queue (project_id, name, paused) SELECT project_id, 'held', true FROM delivery WHERE id = $1`,
      [id],
    );
  await cluster.sql(FILL, [id, finished, 'finished', 21 * DAY, 20 * DAY, null]);
  await cluster.sql(FILL, [id, future, 'scheduled', DAY, DAY / 2, null]);
  await cluster.sql(FILL, [id, held, 'queued', DAY / 2, DAY / 4, 'held']);
  await settle(cluster);
}

/** $2 copies of the row $1, with ids spread over the day before, and with `changes` to each. */
const copies = (table: string, prefix: string, changes: string) => `
  INSERT INTO ${table} SELECT copy.*
  FROM (SELECT n, (extract(epoch FROM now()) * 1000)::bigint - ${DAY} + n::bigint * ${DAY} / $2 AS ms
      FROM generate_series(1, $2::int) AS n) AS numbered,
    ${table} AS model,
    jsonb_populate_record(model, jsonb_build_object('id', '${prefix}_' || ${STAMP} || left(md5(n::text), 15), ${changes})) AS copy
  WHERE model.id = $1`;

const FINISHED_JOB = `'status', CASE WHEN n % 50 = 0 THEN 'failed' ELSE 'succeeded' END, 'finished_at', now(),
  'user_id', 'user-' || n % 5000, 'original_request_id', 'request-' || n / 5`;

/** Writes finished jobs in chains of five, and schedules that are not yet due. Their host is never contacted. */
export async function fillJobsAndSchedules(cluster: Fillable, { jobs = 0, schedules = 0 }): Promise<void> {
  const { client } = cluster;
  const paths = {
    '/start': { post: { operationId: 'start' } },
    '/work': { post: { operationId: 'work', tags: ['background'] } },
  };
  const url = 'https://example.com';
  await client.call('PUT', '/v1/operations', {
    base_url: url,
    openapi: { openapi: '3.1.0', paths },
    triggers: { start: ['work'] },
  });
  const { job } = await client.call<EnqueuedJob>('POST', '/v1/jobs', {
    operation_id: 'work',
    enqueued_by_operation_id: 'start',
    authority: { kind: 'request', user_id: 'user-1', request_id: 'request-1' },
    delay_ms: DAY,
  });
  const timing = { type: 'interval', every_seconds: 86_400 };
  const schedule = await client.call<{ id: string }>('POST', '/v1/schedules', {
    name: 'daily',
    timing,
    request: { url },
  });
  await cluster.sql(copies('delivery', 'job', FINISHED_JOB), [job.id, jobs]);
  await cluster.sql(copies('schedule', 'sch', `'name', 'daily ' || n`), [schedule.id, schedules]);
  await settle(cluster);
}
