import http from 'node:http';
import type { NewDelivery } from '@sendwell/core/delivery/factory';
import type { Settlement } from '@sendwell/core/delivery/settle';
import { SECOND } from '@sendwell/core/time';
import type { SettlementListener } from '@sendwell/deliverer/attempt-log';
import type { Sql } from '@sendwell/store/db/sql';
import { readGauges } from '@sendwell/store/overview/gauges';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

type Attempt = NonNullable<Settlement['attempt']>;

const outcomeOf = ({ succeeded, response_status }: Attempt) => {
  if (succeeded) return 'succeeded';
  return response_status === null ? 'network_error' : `http_${Math.floor(response_status / 100)}xx`;
};

const BUCKETS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 900];

/** Prometheus metrics. Every label takes its values from a fixed list, never from a caller. */
export function createMetrics() {
  const registry = new Registry();
  const named = <Label extends string>(name: string, help: string, ...labelNames: Label[]) => ({
    name: `sendwell_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const accepted = new Counter(named('accepted_total', 'Deliveries that this api accepted from callers', 'kind'));
  const attempts = new Counter(named('attempts_total', 'Attempts that this deliverer recorded', 'kind', 'outcome'));
  const failed = new Counter(named('failed_total', 'Deliveries that failed for good', 'kind', 'reason'));
  const duration = new Histogram({
    ...named('attempt_duration_seconds', 'From the start of an attempt to its end'),
    buckets: BUCKETS,
  });
  const lag = new Histogram({
    ...named('delivery_lag_seconds', 'From falling due to the start of the attempt'),
    buckets: BUCKETS,
  });
  const backlog = new Gauge(named('backlog', 'Unfinished deliveries in the whole installation', 'state'));
  const oldestDue = new Gauge(
    named(
      'oldest_due_seconds',
      'Longest wait of work that could start. Queues with limits, concurrency keys and open circuits are left out',
    ),
  );
  const deliverers = new Gauge(named('deliverers', 'Deliverers by heartbeat', 'state'));
  const postgresUp = new Gauge(named('postgres_up', 'Whether this scrape could read Postgres'));
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });

  const onSettled: SettlementListener = ({ kind, due_at }, { status, attempt, end_reason }) => {
    if (status === 'failed') failed.inc({ kind, reason: end_reason });
    if (!attempt) return;
    attempts.inc({ kind, outcome: outcomeOf(attempt) });
    duration.observe((attempt.finished_at - attempt.started_at) / SECOND);
    lag.observe(Math.max(0, attempt.started_at - due_at) / SECOND);
  };

  async function scrape(sql: Sql): Promise<string> {
    const gauges = await readGauges(sql).catch(() => undefined);
    postgresUp.set(gauges ? 1 : 0);
    // Figures that could not be read are left out, so that an old one is not taken for the present.
    for (const gauge of [backlog, deliverers]) gauge.reset();
    oldestDue.set(gauges ? gauges.oldest_due_ms / SECOND : NaN);
    for (const [state, count] of Object.entries(gauges?.backlog ?? {})) backlog.set({ state }, count);
    for (const [state, count] of Object.entries(gauges?.deliverers ?? {})) deliverers.set({ state }, count);
    return registry.metrics();
  }

  function createServer(sql: Sql): http.Server {
    // The port has no login, so scrapes that overlap share one reading.
    let scraping: Promise<string> | undefined;
    return http.createServer((req, res) => {
      const path = req.url!.split('?')[0];
      if (path !== '/metrics') return void res.writeHead(path === '/healthz' ? 200 : 404).end();
      scraping ??= scrape(sql).finally(() => (scraping = undefined));
      scraping.then(
        (text) => res.writeHead(200, { 'Content-Type': registry.contentType }).end(text),
        () => res.writeHead(500).end(),
      );
    });
  }

  const onAccepted = (deliveries: NewDelivery[]) =>
    deliveries[0] && accepted.inc({ kind: deliveries[0].kind }, deliveries.length);
  return { hooks: { onAccepted, onSettled }, createServer };
}
