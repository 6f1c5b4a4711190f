import type { EnqueuedJob } from '@sendwell/core/jobs/schemas';
import { DAY } from '@sendwell/core/time';
import { FLOW_PREFIX } from '@sendwell/qstash/protocol/flow';
import { KEY_COLUMNS, keysOf } from '@sendwell/store/engine/outcome-keys';
import type { Cluster } from './harness.ts';

type Fillable = Pick<Cluster, 'sql' | 'client'>;

// The first nine characters of an id are its creation time in base 36.
const STAMP = [8, 7, 6, 5, 4, 3, 2, 1, 0]
  .map((place) => `substr('0123456789abcdefghijklmnopqrstuvwxyz', (ms / ${36 ** place} % 36)::int + 1, 1)`)
  .join(' || ');

/** The rows 1 to `count` as `n`, each with a time `ms` and an `id`. The times lie evenly between two numbers of days ago. */
export const numbered = (prefix: string, count: number, [from, to]: [number, number]) => `
  SELECT n, ms, '${prefix}_' || ${STAMP} || left(md5(ms || ' ' || n), 15) AS id FROM (
    SELECT n, ${Math.round(Date.now() - from * DAY)} + n::bigint * ${Math.round((from - to) * DAY)} / ${count || 1} AS ms
    FROM generate_series(1, ${count}) AS n OFFSET 0
  ) AS times`;

/** Takes seven partitions of a new installation into use, as after a month. The last began a day ago. */
export async function spreadPartitions({ sql }: Pick<Cluster, 'sql'>): Promise<void> {
  await sql(`UPDATE partition SET started_at = now() - (36 - 5 * number) * interval '1 day' WHERE number <= 7`);
}

interface Copies {
  count: number;
  daysAgo: [number, number];
  /** This and the values of `columns` are SQL expressions of the copy's number `n`. */
  status: string;
  /** The columns of `record` that differ from the model's. */
  columns: Record<string, string>;
}

/** Stores copies of a delivery as the engine would have left them, each in the partition of its time. */
async function copyDelivery({ sql }: Fillable, modelId: string, { count, daysAgo, status, columns }: Copies) {
  const names = await sql<{ name: string }>(
    `SELECT attname AS name FROM pg_attribute WHERE attrelid = 'record'::regclass AND attnum > 0 AND NOT attisdropped`,
  );
  const changes: Record<string, string> = {
    id: 'numbered.id',
    created_at: 'to_timestamp(ms / 1000.0)',
    partition: '(SELECT max(number) FROM partition WHERE started_at <= to_timestamp(ms / 1000.0))',
    scheduled_at: 'NULL::timestamptz',
    ...columns,
  };
  await sql(
    `WITH copy AS MATERIALIZED (
      SELECT ${names.map(({ name }) => `${changes[name] ?? `model.${name}`} AS ${name}`).join(', ')}, n, (${status})::delivery_status AS status
      FROM (${numbered(modelId.split('_')[0]!, count, daysAgo)}) AS numbered, (SELECT * FROM record WHERE id = $1 LIMIT 1) AS model
    ), records AS (
      INSERT INTO record SELECT ${names.map(({ name }) => name).join(', ')} FROM copy
    ), unfinished AS (
      INSERT INTO work (status, project_id, id, partition, queue, origin, priority, dedupe_key, payload_bytes, created_at, due_at, first_due_at)
      SELECT status, project_id, id, partition, queue, 'https://' || host, priority, dedupe_key, octet_length(payload), created_at, due, due
      FROM copy, coalesce(scheduled_at, created_at) AS due WHERE status < 'delivering'
    ), outcomes AS (
      INSERT INTO outcome (
        id, partition, status, created_at, finished_at, due_at, started_at, last_started_at, attempts_made, attempts_recorded,
        response_status, duration_ms, end_reason, ${KEY_COLUMNS})
      SELECT id, partition, status, created_at, created_at + interval '40 ms', created_at, started, started, tried, tried,
        response_status, CASE status WHEN 'succeeded' THEN 40 END,
        CASE status WHEN 'failed' THEN 'exhausted' WHEN 'cancelled' THEN 'cancelled-by-admin' END,
        ${keysOf('host')}
      FROM copy, LATERAL (
        SELECT (status <> 'cancelled')::int AS tried, CASE WHEN status <> 'cancelled' THEN created_at END AS started,
          CASE status WHEN 'succeeded' THEN 200 WHEN 'failed' THEN CASE WHEN n % 7000 = 0 THEN 410 ELSE 503 END END AS response_status
      ) AS facts WHERE status > 'delivering'
      RETURNING id, partition, status, created_at, finished_at, response_status
    )
    INSERT INTO attempt (delivery_id, partition, sequence, number, started_at, finished_at, response_status, succeeded)
    SELECT id, partition, 1, 1, created_at, finished_at, response_status, false FROM outcomes WHERE status = 'failed'`,
    [modelId],
  );
}

/** Copies a row, which is far quicker than a call for each. `changes` lists columns, each with an SQL expression of `n`. */
export const copyRow = ({ sql }: Pick<Cluster, 'sql'>, table: string, id: string, count: number, changes: string) =>
  sql(
    `INSERT INTO ${table} SELECT copy.* FROM (${numbered(id.split('_')[0]!, count, [1, 0])}) AS numbered, ${table} AS model,
      jsonb_populate_record(model, jsonb_build_object('id', numbered.id, ${changes})) AS copy WHERE model.id = $1`,
    [id],
  );

/** Gives the default project the queues `prefix-0`, `prefix-1` and so on. One statement is far quicker than a call for each. */
export const createQueues = ({ sql }: Cluster, prefix: string, count: number, limits: Record<string, number>) =>
  sql(
    `INSERT INTO queue (project_id, name, ${Object.keys(limits).join()})
     SELECT id, $1 || '-' || index, ${Object.values(limits).join()} FROM project, generate_series(0, $2 - 1) AS index WHERE is_default`,
    [prefix, count],
  );

/** As autovacuum and the checkpointer would have, over the weeks that the rows stand for. */
export async function vacuumAndCheckpoint(cluster: Pick<Cluster, 'sql'>): Promise<void> {
  await cluster.sql('VACUUM ANALYZE');
  await cluster.sql('CHECKPOINT');
}

const HISTORY: Pick<Copies, 'daysAgo' | 'status'> = {
  daysAgo: [29, 1.01],
  status: `CASE WHEN n % 50 = 0 THEN 'failed' WHEN n % 1001 = 0 THEN 'cancelled' ELSE 'succeeded' END`,
};

const HOST = `'h' || CASE WHEN n % 9973 = 0 THEN 999 ELSE n % 7 * (n % 11) END || '.example.com'`;
const DESTINATION = { host: HOST, url: `'https://' || ${HOST} || '/hooks/' || n % 5000` };

const requestColumns = (label: string) => ({
  ...DESTINATION,
  queue: `CASE WHEN n % 5003 = 0 THEN 'rare' WHEN n % 4 = 0 THEN 'mail' ELSE 'default' END`,
  dedupe_key: `CASE WHEN n % 10 = 1 THEN '${label}-' || n END`,
  metadata: `CASE WHEN n % 2 = 0 THEN jsonb_build_object('order', '${label}-' || n, 'customer', n % 2000, 'tier', 't' || n % 3) END`,
});

/**
 * Writes a history straight into the default project: finished requests from 29 days ago until yesterday, and after them,
 * future ones and due ones in the paused queue `held`. Their hosts are never contacted.
 * The long-delayed ones are as old as the history, and still wait.
 * Rare values: host h999.example.com, queue rare, status 410.
 */
export async function fill(cluster: Fillable, { finished = 0, longDelayed = 0, future = 0, held = 0 }): Promise<void> {
  await spreadPartitions(cluster);
  const model = { url: 'https://example.com/', delay: '3000d', body: { note: 'x'.repeat(480) } };
  const { id } = await cluster.client.call<{ id: string }>('POST', '/v1/requests', model);
  if (held > 0)
    await cluster.sql(
      `INSERT INTO queue (project_id, name, paused) SELECT project_id, 'held', true FROM record WHERE id = $1`,
      [id],
    );
  await copyDelivery(cluster, id, {
    ...HISTORY,
    count: finished,
    columns: {
      ...requestColumns('finished'),
      schedule_id: `CASE WHEN n % 20 = 3 THEN 'sch_' || lpad((n % 300)::text, 24, '0') END`,
    },
  });
  await copyDelivery(cluster, id, {
    count: longDelayed,
    daysAgo: HISTORY.daysAgo,
    status: `'scheduled'`,
    columns: { ...DESTINATION, scheduled_at: `date_trunc('second', now()) + interval '1 year'` },
  });
  await copyDelivery(cluster, id, {
    count: future,
    daysAgo: [0.99, 0.5],
    status: `'scheduled'`,
    columns: {
      ...requestColumns('scheduled'),
      scheduled_at: `date_trunc('second', now()) + interval '1 day' + n % 90000 * interval '1 minute'`,
    },
  });
  await copyDelivery(cluster, id, {
    count: held,
    daysAgo: [0.5, 0.25],
    status: `'queued'`,
    columns: { ...requestColumns('queued'), queue: `'held'` },
  });
  await vacuumAndCheckpoint(cluster);
}

/** Writes a month of finished copies of a QStash message, to the same hosts and URLs as `fill`. */
export async function fillMessages(cluster: Fillable, modelId: string, count: number): Promise<void> {
  await spreadPartitions(cluster);
  await copyDelivery(cluster, modelId, { ...HISTORY, count, columns: DESTINATION });
  await vacuumAndCheckpoint(cluster);
}

/**
 * Writes a month of QStash messages, of which one in fifty is a dead letter, and ones that wait under flow-control keys.
 * Half of those are due, under the paused key user-0. Their hosts are never contacted, and no schedule is due for half a day.
 * Rare values: the label rare, status 410.
 */
export async function fillQstash(cluster: Cluster, { finished = 0, waiting = 0, flowKeys = 1, schedules = 0 }) {
  async function post(path: string, headers: Record<string, string> = {}): Promise<void> {
    const { status, text } = await cluster.client.raw(
      'POST',
      `/v2/${path}`,
      JSON.stringify({ note: 'x'.repeat(480) }),
      headers,
    );
    if (status >= 300) throw new Error(`POST /v2/${path} answered ${status}: ${text}`);
  }
  const modelIn = async (table: string) =>
    (await cluster.sql<{ id: string }>(`SELECT id FROM ${table} WHERE kind = 'message' LIMIT 1`))[0]!.id;
  const underKey = (number: string) => `'${FLOW_PREFIX}user-' || ${number}`;

  await spreadPartitions(cluster);
  await post(`publish/${cluster.url}/healthz`, { 'upstash-delay': '1d' });
  await post(`schedules/${cluster.url}/healthz`, { 'upstash-cron': `0 ${(new Date().getUTCHours() + 13) % 24} * * *` });
  await createQueues(cluster, `${FLOW_PREFIX}user`, flowKeys, { parallelism: 5 });
  await post('flowControl/user-0/pause');
  const message = await modelIn('record');
  await copyDelivery(cluster, message, {
    ...HISTORY,
    count: finished,
    columns: {
      ...DESTINATION,
      queue: `CASE WHEN n % 3 = 0 THEN ${underKey(`n / 3 % ${flowKeys}`)} ELSE model.queue END`,
      metadata: `jsonb_build_object('labels', ARRAY[CASE WHEN n % 5003 = 0 THEN 'rare' ELSE 'label-' || n % 7 END])`,
    },
  });
  await copyDelivery(cluster, message, {
    count: waiting,
    daysAgo: [0.5, 0.25],
    status: `CASE WHEN n % 2 = 0 THEN 'queued' ELSE 'scheduled' END`,
    columns: {
      ...DESTINATION,
      queue: underKey(`n % 2 * (n / 2 % ${flowKeys})`),
      scheduled_at: `CASE WHEN n % 2 = 1 THEN date_trunc('second', now()) + interval '1 day' END`,
    },
  });
  await copyRow(
    cluster,
    'schedule',
    await modelIn('schedule'),
    schedules,
    `'key', 'digest-' || n, 'name', 'digest-' || n`,
  );
  await vacuumAndCheckpoint(cluster);
}

/** Writes finished jobs in chains of five, and schedules that are not yet due. Their host is never contacted. */
export async function fillJobsAndSchedules(cluster: Fillable, { jobs = 0, schedules = 0 }): Promise<void> {
  const { client } = cluster;
  await spreadPartitions(cluster);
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
  await copyDelivery(cluster, job.id, {
    ...HISTORY,
    count: jobs,
    columns: { user_id: `'user-' || n % 5000`, original_request_id: `'request-' || n / 5` },
  });
  await copyRow(cluster, 'schedule', schedule.id, schedules, `'name', 'daily ' || n`);
  await vacuumAndCheckpoint(cluster);
}

/**
 * Writes a month of events, each with one finished request to the same endpoint, and endpoints of other tenants.
 * Every endpoint is paused, so nothing is sent. Rare value: the type invoice.voided.
 */
export async function fillEvents(cluster: Fillable, { events = 0, endpoints = 0 }): Promise<{ endpointId: string }> {
  const post = (path: string, body?: object) => cluster.client.call<{ id: string }>('POST', path, body);
  const tenant = 'acme';
  await spreadPartitions(cluster);
  const endpoint = await post('/v1/endpoints', { url: 'http://127.0.0.1:1/', tenant, event_types: ['*'] });
  await post(`/v1/endpoints/${endpoint.id}/pause`);
  const event = await post('/v1/events', { type: 'invoice.paid', tenant, data: { note: 'x'.repeat(480) } });
  const [request] = await cluster.sql<{ id: string }>('SELECT id FROM record WHERE event_id = $1', [event.id]);
  await copyDelivery(cluster, request!.id, {
    ...HISTORY,
    count: events,
    columns: {
      event_id: `replace(numbered.id, 'req_', 'evt_')`,
      event_type: `CASE WHEN n % 5003 = 0 THEN 'invoice.voided' ELSE 'invoice.paid' END`,
    },
  });
  await cluster.sql(
    `INSERT INTO event (id, partition, project_id, type, tenant, request_count, created_at, payload)
     SELECT event_id, record.partition, model.project_id, event_type, model.tenant, 1, record.created_at, model.payload
     FROM record, event AS model WHERE model.id = $1 AND event_id <> $1`,
    [event.id],
  );
  await copyRow(cluster, 'endpoint', endpoint.id, endpoints, `'name', 'Partner ' || n, 'tenant', 'tenant-' || n / 5`);
  await vacuumAndCheckpoint(cluster);
  return { endpointId: endpoint.id };
}
