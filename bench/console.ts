import type { Claim } from '@sendwell/core/delivery/claim';
import type { Settlement } from '@sendwell/core/delivery/settle';
import { HOUR, MINUTE } from '@sendwell/core/time';
import { startStats } from '@sendwell/deliverer/maintenance/stats';
import { Database } from '@sendwell/store/db/sql';
import type { Store } from '@sendwell/store/db/store';
import { readGauges } from '@sendwell/store/overview/gauges';
import { addTallies, type Tally } from '@sendwell/store/overview/tallies';
import { createWorkflow } from '@upstash/workflow/nextjs';
import { withConsole } from './browser.ts';
import { copyRow, fill, fillEvents, fillJobsAndSchedules, fillQstash, vacuumAndCheckpoint } from './fill.ts';
import { type Cluster, medianMs, type Report, type Suite, withCluster } from './harness.ts';
import { waitUntil } from './time.ts';
import { startApp } from './workflow/app.ts';

const RUNS = 9;
const DESTINATIONS = 1000;
const STEPS = 50;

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

/** Runs one workflow to its end, and gives its id. Its copies have no steps, which a list does not read. */
async function fillRuns(cluster: Cluster, count: number): Promise<string> {
  const app = await startApp([cluster.url], cluster.client.token, () => ({
    steps: createWorkflow(async (context) => {
      for (let step = 0; step < STEPS; step++) await context.run(`step ${step}`, () => 'done');
    }),
  }));
  const finished = () => cluster.sql<{ id: string }>(`SELECT id FROM workflow_run WHERE state = 'succeeded'`);
  await app.clients[0]!.trigger({ url: app.urlOf('steps'), disableTelemetry: true });
  await waitUntil(
    async () => (await finished()).length > 0,
    60,
    () => 'The run has not ended',
  ).finally(app.close);
  const { id } = (await finished())[0]!;
  await copyRow(cluster, 'workflow_run', id, count, `'name', 'wfr_' || n`);
  await vacuumAndCheckpoint(cluster);
  return id;
}

async function time(cluster: Cluster, report: Report, name: string, task: () => Promise<unknown>): Promise<void> {
  const { api, postgres } = await cluster.cpuDuring(async () => report(name, await medianMs(RUNS, task), 'ms'));
  report('  processor time in the api and Postgres', (api + postgres) / RUNS, 'ms');
}

async function timePages(cluster: Cluster, projectId: string, rows: number, report: Report): Promise<void> {
  const own = `/admin/api/projects/${projectId}`;
  const first = async (list: string) => (await cluster.admin.call<Listed>('GET', `${own}/${list}`)).items[0]!.id;
  const twoDaysAgo = new Date(Date.now() - 48 * HOUR).toISOString();
  const failures = { status: 'failed', host: 'h0.example.com', completed_after: twoDaysAgo };
  const count = () => cluster.admin.call('POST', `${own}/requests/replay`, { filter: failures, dry_run: true });
  await time(cluster, report, "Counting one host's recent failures for a bulk replay", count);

  await withConsole(cluster, projectId, async (load) => {
    async function timeEach(pages: Record<string, string>): Promise<void> {
      for (const [name, path] of Object.entries(pages)) report(name, await medianMs(RUNS, () => load(path)), 'ms');
    }

    await timeEach({
      'Overview, 15 minutes': '?range=15m',
      'Overview, 24 hours': '?range=24h',
      "A project's overview": '/overview',
      Requests: '/deliveries?kind=request',
      "Requests, one host's recent failures": `/deliveries?${new URLSearchParams(failures).toString()}`,
      'Requests, of one queue': '/deliveries?queue=default',
      'Requests, of a rare host': '/deliveries?host=h999.example.com',
      'Requests, by metadata': '/deliveries?metadata.customer=42',
      'One request': `/deliveries/${await first('requests?status=failed')}`,
      'Callbacks, with none among the requests': '/deliveries?kind=callback',
      'All deliveries': '/deliveries',
      'All that is failing': '/deliveries?status=failing',
      Queues: '/flow',
      Destinations: '/destinations',
      'A project, with its usage': `/projects/${projectId}`,
    });
    await fillJobsAndSchedules(cluster, { jobs: 2 * rows, schedules: rows / 5 });
    await timeEach({
      [`Jobs, of ${2 * rows}`]: '/deliveries?kind=job',
      'Jobs, dead': '/deliveries?kind=job&status=failed',
      "Jobs, one user's": '/deliveries?kind=job&user_id=user-42',
      'One job, with its chain': `/deliveries/${await first('jobs?status=dead')}`,
      [`Schedules, of ${rows / 5}`]: '/schedules',
      'Schedules, none paused': '/schedules?status=paused',
      'One schedule': `/schedules/${await first('schedules')}`,
      Settings: '/settings',
    });
    const [many, endpoints] = [Math.ceil(rows / 5), Math.ceil(rows / 50)];
    const { endpointId } = await fillEvents(cluster, { events: many, endpoints });
    const runId = await fillRuns(cluster, many);
    await timeEach({
      [`Endpoints, of ${endpoints}`]: '/endpoints',
      'Endpoints, by part of a name': '/endpoints?q=partner+42',
      [`One endpoint, with ${many} requests`]: `/endpoints/${endpointId}`,
      [`Events, of ${many}`]: '/events',
      'Events, of a rare type': '/events?type=invoice.voided',
      'One event': `/events/${await first('events')}`,
      [`Workflow runs, of ${many}`]: '/runs',
      'Workflow runs, none failed': '/runs?status=failed',
      [`One run, of ${STEPS} steps`]: `/runs/${runId}`,
    });
    const deadRuns = Math.ceil(many / 50);
    await copyRow(
      cluster,
      'workflow_run',
      runId,
      deadRuns,
      `'name', 'wfr_dead' || n, 'state', 'failed', 'in_dlq', true`,
    );
    await fillQstash(cluster, { finished: 2 * rows, waiting: many, flowKeys: endpoints, schedules: endpoints });
    await timeEach({
      [`QStash messages, of ${2 * rows + many}`]: '/deliveries?kind=message',
      'QStash messages, with a rare label': '/deliveries?kind=message&label=rare',
      "QStash messages, one flow-control key's": '/deliveries?kind=message&flow_key=user-42',
      'QStash messages, logged as cancelled': '/deliveries?kind=message&logged=CANCELED',
      'QStash messages, none logged as retried': '/deliveries?kind=message&logged=RETRY',
      'One QStash message': `/deliveries/${await first('deliveries?kind=message&status=failed')}`,
      [`Dead messages, of ${Math.floor((2 * rows) / 50)}`]: '/deliveries?kind=message&status=failed',
      'Dead messages, with a rare response': '/deliveries?kind=message&status=failed&response_status=410',
      [`Dead runs, of ${deadRuns}`]: '/runs?status=dead_letters',
      [`Schedules, with ${endpoints} of QStash's`]: '/schedules',
      'One QStash schedule': `/schedules/${await first('schedules?q=digest')}`,
      [`Flow-control keys, of ${endpoints}`]: '/flow/flow-control',
      'Queues of every sort, by part of a name': '/flow?q=-42',
    });
  });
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
      await timePages(cluster, projectId, rows, report);
    } finally {
      await db.close();
    }
  });
};

export default suite;
