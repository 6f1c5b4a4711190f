import type { Claim } from '@sendwell/core/delivery/claim';
import type { Settlement } from '@sendwell/core/delivery/settle';
import { HOUR, MINUTE } from '@sendwell/core/time';
import { startStats } from '@sendwell/deliverer/upkeep/stats';
import type { Store } from '@sendwell/store/open';
import { readGauges } from '@sendwell/store/overview/gauges';
import { addTallies, type Tally } from '@sendwell/store/overview/tallies';
import { Database } from '@sendwell/store/sql';
import { fill } from './fill.ts';
import { type Cluster, medianMs, type Report, type Suite, withCluster } from './harness.ts';

const RUNS = 9;
const DESTINATIONS = 1000;

type Listed = { items: { id: string }[] };

/** Each claim has strings of its own, as one read from Postgres does, so that no hash is known beforehand. */
function timeListener(report: Report): void {
  const { listener } = startStats({ store: { clock: Date } as unknown as Store });
  const rows = Array.from({ length: 200_000 }, (_, n) => ({
    project_id: `prj_${'0'.repeat(23)}${n % 5}`,
    origin: `https://h${n % 100}.example.com`,
    due_at: 0,
  }));
  const claims = JSON.parse(JSON.stringify(rows)) as Claim[];
  const settlement = { status: 'succeeded', attempt: { succeeded: true, started_at: 1, finished_at: 2 } } as Settlement;
  const began = performance.now();
  for (const claim of claims) listener(claim, settlement);
  report('Counting one settlement', ((performance.now() - began) * 1e6) / claims.length, 'ns');
}

/** Every destination is busy in each minute of the last hour, and in each hour of the day before. */
async function fillTallies(db: Database, project_id: string): Promise<void> {
  const ages = [
    ...Array.from({ length: 60 }, (_, n) => n * MINUTE),
    ...Array.from({ length: 24 }, (_, n) => (n + 1) * HOUR),
  ];
  for (const age of ages) {
    const at = Date.now() - age;
    const counts = { succeeded: 9, retried: 1, attempts: 10, lag_ms: 50, max_lag_ms: 9, duration_ms: 400 };
    const error = { error: 'HTTP 503 Service Unavailable', error_delivery_id: null, error_at: at };
    const tally = (n: number): Tally => ({
      at,
      project_id,
      origin: `https://h${n}.example.com`,
      failed: n % 7,
      ...counts,
      ...error,
    });
    await addTallies(
      db,
      Array.from({ length: DESTINATIONS }, (_, n) => tally(n)),
    );
  }
}

async function time(cluster: Cluster, report: Report, name: string, task: () => Promise<unknown>): Promise<void> {
  const { api, postgres } = await cluster.cpuDuring(async () => report(name, await medianMs(RUNS, task), 'ms'));
  report('  processor time in the api and Postgres', (api + postgres) / RUNS, 'ms');
}

async function timePages(cluster: Cluster, projectId: string, report: Report): Promise<void> {
  const { admin } = cluster;
  const read = <Data>(path: string) => admin.call<Data>('GET', `/admin/api${path}`);
  const own = `/projects/${projectId}`;
  const failed = (await read<Listed>(`${own}/requests?status=failed`)).items[0]!.id;
  const twoDaysAgo = new Date(Date.now() - 48 * HOUR).toISOString();
  const failures = { status: 'failed', host: 'h0.example.com', completed_after: twoDaysAgo };
  const pages = {
    'Overview, 15 minutes': '/overview?range=15m',
    'Overview, 1 hour': '/overview?range=1h',
    'Overview, 24 hours': '/overview?range=24h',
    Requests: `${own}/requests`,
    "Requests, one host's recent failures": `${own}/requests?${new URLSearchParams(failures).toString()}`,
    'Requests, of one queue': `${own}/requests?queue=default`,
    'Requests, of a rare host': `${own}/requests?host=h999.example.com`,
    'Requests, by metadata': `${own}/requests?metadata.customer=42`,
    'One request': `${own}/requests/${failed}`,
    'Find by id': `/deliveries/${failed}`,
    'Callbacks, with none among the requests': `${own}/callbacks`,
    'Jobs, with none among the requests': `${own}/jobs`,
    Queues: `${own}/queues`,
    Destinations: `${own}/destinations`,
    Usage: `${own}/usage`,
  };
  for (const [name, path] of Object.entries(pages)) await time(cluster, report, name, () => read(path));
  const count = () => admin.call('POST', `/admin/api${own}/requests/replay`, { filter: failures, dry_run: true });
  await time(cluster, report, 'Counting those failures for a bulk replay', count);
}

const suite: Suite = async ({ report, scale }) => {
  timeListener(report);
  await withCluster({}, async (cluster) => {
    const rows = Math.round(500_000 * scale);
    await fill(cluster, { finished: 2 * rows, future: rows, held: rows });
    const projectId = (await cluster.admin.call<Listed>('GET', '/v1/admin/projects')).items[0]!.id;
    const db = new Database(cluster.env.DATABASE_URL, { size: 1 });
    try {
      await fillTallies(db, projectId);
      await cluster.sql('VACUUM ANALYZE traffic_tally, destination_tally');
      await time(cluster, report, `Gauges, with ${2 * rows} waiting and as many finished`, () => readGauges(db));
      const { backlog } = await readGauges(db);
      const error = Math.max(...[backlog.queued, backlog.scheduled].map((figure) => Math.abs(figure / rows - 1)));
      report('Error of the backlog figures', error * 100, '%');
      await timePages(cluster, projectId, report);
    } finally {
      await db.close();
    }
  });
};

export default suite;
