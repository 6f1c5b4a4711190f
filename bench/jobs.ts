import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { EnqueuedJob } from '@sendwell/core/jobs/schemas';
import { inParallel } from './client.ts';
import { type Cluster, percentile, type Report, scaled, type Suite, withCluster } from './harness.ts';
import { type Sink, type SinkOptions, startSink } from './sink.ts';
import { now, waitUntil } from './time.ts';

const CALLERS = 64;
const KEYS = 100;
/** As many as the other suites warm up with. */
const WARM_UP_JOBS = 6000;

interface Rig {
  cluster: Cluster;
  sink: Sink;
  /** The job arrives at `/work/<name>`. */
  enqueue: (name: string | number, fields?: object) => Promise<EnqueuedJob>;
}

const withRig = (deliverers: number, respond: SinkOptions['respond'], use: (rig: Rig) => Promise<void>) =>
  withCluster({ deliverers }, async (cluster) => {
    const sink = await startSink({ respond });
    const paths = {
      '/start': { post: { operationId: 'start' } },
      '/work/{name}': { post: { operationId: 'work', tags: ['background'] } },
    };
    await cluster.client.call('PUT', '/v1/operations', {
      base_url: sink.url,
      openapi: { openapi: '3.1.0', paths },
      triggers: { start: ['work'] },
      settings: { work: { backoff: { initial_ms: 100 } } },
    });
    const enqueue: Rig['enqueue'] = (name, fields) =>
      cluster.client.call('POST', '/v1/jobs', {
        operation_id: 'work',
        enqueued_by_operation_id: 'start',
        authority: { kind: 'request', user_id: 'user-1', request_id: `request-${name}` },
        request: { path_params: { name }, body: { note: 'x'.repeat(200) } },
        ...fields,
      });
    await use({ cluster, sink, enqueue }).finally(sink.close);
  });

const throughput = (report: Report, count: number) =>
  withRig(1, undefined, async ({ cluster, sink, enqueue }) => {
    await inParallel(CALLERS, WARM_UP_JOBS, (n) => enqueue(`warm-${n}`));
    await sink.received(WARM_UP_JOBS);
    sink.arrivals.clear();
    const began = now();
    const spent = await cluster.cpuDuring(() => inParallel(CALLERS, count, enqueue).then(() => sink.received(count)));
    const seconds = ((await sink.received(count)) - began) / 1000;
    report(`${count} jobs, one a call, enqueued and delivered`, count / seconds, 'a second');
    for (const [part, ms] of Object.entries(spent))
      report(`Processor time of a job in ${part}`, (ms * 1000) / count, 'µs');
  });

/** A claim that was rescued leaves no attempt behind, so the job's only attempt began long after its first start. */
const RESCUED = `SELECT FROM outcome WHERE attempts_made = 1 AND last_started_at - started_at > interval '3 seconds'`;

/** One job in 50 fails once, one in 101 is cancelled, and with `kill` a deliverer dies halfway. */
function manyKeys(report: Report, count: number, kill: boolean) {
  const busy = new Set<number>();
  let overlaps = 0;
  const respond: SinkOptions['respond'] = (req, res) => {
    const n = Number(req.url!.slice('/work/'.length));
    if (busy.has(n % KEYS)) overlaps++;
    busy.add(n % KEYS);
    setTimeout(() => {
      busy.delete(n % KEYS);
      res.writeHead(n % 50 === 0 && req.headers['sendwell-attempt'] === '1' ? 500 : 200).end();
    }, 5);
  };
  return withRig(3, respond, async ({ cluster, enqueue }) => {
    const began = now();
    await inParallel(CALLERS, count, async (n) => {
      const { job } = await enqueue(n, { concurrency_key: `key-${n % KEYS}` });
      if (n % 101 === 0) await cluster.client.raw('POST', `/v1/jobs/${job.id}/cancel`);
      if (kill && n === count >> 1) await killBusiest(cluster);
    });
    const isDone = async () => (await cluster.sql('SELECT FROM work LIMIT 1')).length === 0;
    await waitUntil(isDone, 180, () => 'a key has stalled');
    const name = `${count} jobs over ${KEYS} keys, 3 deliverers${kill ? ', one killed' : ''}`;
    report(`${name}: all ended after`, (now() - began) / 1000, 's');
    report(`${name}: two of a key at once`, overlaps, 'times');
    if (kill) report(`${name}: rescued`, (await cluster.sql(RESCUED)).length, 'jobs');
    if (overlaps > 0) throw new Error('Two jobs of one key ran at once');
  });
}

async function killBusiest({ sql, deliverers }: Cluster): Promise<void> {
  const [busiest] = await sql<{ pid: number }>(
    `SELECT pid FROM deliverer ORDER BY (SELECT count(*) FROM work WHERE status = 'delivering' AND claimed_by = deliverer.id) DESC`,
  );
  await deliverers.find((each) => each.pid === busiest!.pid)!.stop('SIGKILL');
}

function hotKey(report: Report, count: number) {
  const handOvers: number[] = [];
  let first: ServerResponse | undefined;
  let answeredAt: number | undefined;
  const respond: SinkOptions['respond'] = (req, res) => {
    if (!req.url!.startsWith('/work/hot')) return void res.end();
    if (!first) return void (first = res);
    if (answeredAt) handOvers.push(now() - answeredAt);
    answeredAt = now();
    res.end();
  };
  return withRig(3, respond, async ({ sink, enqueue }) => {
    async function othersMs(label: string): Promise<number> {
      const times: number[] = [];
      for (let n = 0; n < 50; n++) {
        const [name, began] = [`${label}-${n}`, now()];
        await enqueue(name, { concurrency_key: name });
        await waitUntil(
          () => sink.arrivals.has(`/work/${name}`),
          60,
          () => `${name} is held up`,
        );
        times.push(sink.arrivals.get(`/work/${name}`)! - began);
      }
      return percentile(times, 0.5);
    }
    report('Other keys, enqueue to arrival with no hot key, median', await othersMs('before'), 'ms');
    await inParallel(CALLERS, count + 1, (n) => enqueue(`hot-${n}`, { concurrency_key: 'hot' }));
    await waitUntil(
      () => first !== undefined,
      60,
      () => 'the hot key never started',
    );
    first!.end();
    report(`Other keys, while a hot key works through ${count}, median`, await othersMs('during'), 'ms');
    await sink.received(count + 101, 600);
    report('Hand-over of the hot key, answer to next arrival, median', percentile(handOvers, 0.5), 'ms');
    report('Hand-over of the hot key, 99th percentile', percentile(handOvers, 0.99), 'ms');
  });
}

const overtaking = (report: Report, count: number) =>
  withRig(
    0,
    (_req, res) => void sleep(200).then(() => res.end()),
    async ({ cluster, sink, enqueue }) => {
      await inParallel(CALLERS, count, (n) => enqueue(n));
      await cluster.addDeliverer();
      await sink.received(Math.ceil(count / 50));
      const { job } = await enqueue('urgent', { priority: 1 });
      const acceptedAt = now();
      await waitUntil(
        () => sink.arrivals.has('/work/urgent'),
        180,
        () => 'the urgent job has not come',
      );
      const [seen] = await cluster.sql<{ ahead: string; behind: string }>(
        `SELECT count(*) FILTER (WHERE d.started_at > to_timestamp($2::float8 / 1000) AND d.started_at < urgent.started_at) AS ahead,
           count(*) FILTER (WHERE d.started_at IS NULL OR d.started_at > urgent.started_at) AS behind
         FROM delivery d, (SELECT started_at FROM delivery WHERE id = $1) AS urgent`,
        [job.id, acceptedAt],
      );
      const name = `A high priority in a backlog of ${count}`;
      report(`${name}: arrives after`, sink.arrivals.get('/work/urgent')! - acceptedAt, 'ms');
      report(`${name}: overtakes`, Number(seen!.behind), 'jobs');
      report(`${name}: started ahead of it once accepted`, Number(seen!.ahead), 'jobs');
    },
  );

export default (async ({ report, scale }) => {
  await throughput(report, scaled(20_000, scale));
  await manyKeys(report, scaled(10_000, scale), false);
  await manyKeys(report, scaled(10_000, scale), true);
  await hotKey(report, scaled(10_000, scale));
  await overtaking(report, scaled(50_000, scale));
}) satisfies Suite;
