import { setTimeout as sleep } from 'node:timers/promises';
import { createWorkflow } from '@upstash/workflow/nextjs';
import { inParallel } from './client.ts';
import { type Cluster, percentile, scaled, type Suite, suiteOf, withCluster } from './harness.ts';
import { singleRate, warmUp } from './load.ts';
import { startApp } from './workflow/app.ts';

const SILENCE_MS = 20_000;
const PARALLEL_STEPS = 20;
const TRIGGERS_PER_BATCH = 500;

type App = Awaited<ReturnType<typeof startApp>>;

const range = (length: number) => Array.from({ length }, (_, index) => index);

/** A run of as many steps as its payload says. `onStep` gives each one's result. */
const inSequence = (onStep: () => unknown) => () => ({
  steps: createWorkflow<number, void>(async (context) => {
    for (const step of range(context.requestPayload)) await context.run(`step ${step}`, onStep);
  }),
});

/** Triggers runs and waits until all have succeeded. It throws if any fails, or if they stop moving. */
async function runAll({ sql }: Cluster, app: App, workflow: string, count: number, body?: unknown): Promise<void> {
  const trigger = { url: app.urlOf(workflow), body, disableTelemetry: true };
  for (let left = count; left > 0; left -= TRIGGERS_PER_BATCH)
    await app.clients[0]!.trigger(range(Math.min(left, TRIGGERS_PER_BATCH)).map(() => trigger));
  let [seen, movedAt] = [0, performance.now()];
  for (;;) {
    await sleep(100);
    const [now] = await sql<{ running: number; failed: number; entries: number }>(
      `SELECT count(*) FILTER (WHERE state = 'running')::int AS running, count(*) FILTER (WHERE state = 'failed')::int AS failed,
         sum((data -> 'length')::int)::int AS entries FROM workflow_run`,
    );
    if (now!.failed > 0) throw new Error(`${now!.failed} runs failed`);
    if (now!.running === 0) return;
    if (now!.entries > seen) [seen, movedAt] = [now!.entries, performance.now()];
    if (performance.now() - movedAt > SILENCE_MS) throw new Error(`${now!.running} runs have stalled`);
  }
}

const latency: Suite = ({ report }) =>
  withCluster({}, async (cluster) => {
    let times: number[] = [];
    const app = await startApp(
      [cluster.url],
      cluster.client.token,
      inSequence(() => times.push(performance.now())),
    );
    const gaps: number[] = [];
    for (const round of range(25)) {
      times = [];
      await runAll(cluster, app, 'steps', 1, 20);
      // The first rounds warm the processes up.
      if (round >= 10) gaps.push(...times.slice(1).map((at, index) => at - times[index]!));
    }
    app.close();
    report("From one step's code to the next when idle, median", percentile(gaps, 0.5), 'ms');
    report('  99th percentile', percentile(gaps, 0.99), 'ms');
  });

const throughput: Suite = ({ report, scale }) =>
  withCluster({}, async (cluster) => {
    const runs = scaled(1000, scale);
    const app = await startApp(
      [cluster.url],
      cluster.client.token,
      inSequence(() => 'done'),
    );
    await runAll(cluster, app, 'steps', Math.ceil(runs / 5), 10);
    const [began, before] = [performance.now(), process.cpuUsage()];
    const spent = await cluster.cpuDuring(() => runAll(cluster, app, 'steps', runs, 10));
    const [seconds, { user, system }] = [(performance.now() - began) / 1000, process.cpuUsage(before)];
    app.close();
    report(`${runs} runs of 10 steps at once`, (runs * 10) / seconds, 'steps/s');
    await warmUp(cluster);
    const [ofSteps, ofCalls] = [spent, await cluster.cpuDuring(() => singleRate(cluster, runs * 10))].map((parts) =>
      Object.values(parts).reduce((sum, ms) => sum + ms),
    );
    report("  Sendwell's processor time, against that of as many single calls", ofSteps! / ofCalls!, 'times');
    for (const [part, ms] of Object.entries({ ...spent, 'the app with its SDK': (user + system) / 1000 }))
      report(`  ${part}`, (ms * 1000) / (runs * 10), 'µs a step');
  });

/** It fails unless every step of every run, the last above all, runs exactly once. */
const parallel: Suite = ({ report, scale }) =>
  withCluster({ deliverers: 2 }, async (cluster) => {
    const runs = scaled(1000, scale);
    const ran = new Map<string, number>();
    const app = await startApp([cluster.url, await cluster.addApi()], cluster.client.token, () => ({
      fan: createWorkflow(async (context) => {
        const step = (name: string, result: number) =>
          context.run(name, () => {
            const key = `${context.workflowRunId} ${name}`;
            ran.set(key, (ran.get(key) ?? 0) + 1);
            return result;
          });
        const results = await Promise.all(range(PARALLEL_STEPS).map((index) => step(`part ${index}`, index)));
        if (results.some((result, index) => result !== index)) throw new Error('The results are out of order');
        await step('last', 0);
      }),
    }));
    const began = performance.now();
    await runAll(cluster, app, 'fan', runs).finally(app.close);
    const repeated = [...ran.values()].filter((count) => count > 1).length;
    if (repeated > 0 || ran.size !== runs * (PARALLEL_STEPS + 1))
      throw new Error(`${ran.size} steps ran, and ${repeated} of them twice`);
    report(
      `${runs} runs of ${PARALLEL_STEPS} parallel steps on two apis, each step once`,
      (performance.now() - began) / 1000,
      's',
    );
  });

/** Half of the runs sleep and half wait. Their steps are submitted as the SDK would, which is much faster than running it. */
const idle: Suite = ({ report, scale }) =>
  withCluster({}, async (cluster) => {
    const runs = Math.ceil((100_000 * scale) / TRIGGERS_PER_BATCH) * TRIGGERS_PER_BATCH;
    const url = 'http://127.0.0.1/never';
    const headersOf = (index: number, more?: object) => ({ 'Upstash-Workflow-RunId': `wfr_${index}`, ...more });
    const later = { 'Upstash-Delay': '1d' };
    async function post(path: string, body: unknown, headers?: Record<string, string>): Promise<void> {
      const { status, text } = await cluster.client.raw('POST', path, JSON.stringify(body), headers);
      if (status !== 201) throw new Error(`${path} answered ${status}: ${text}`);
    }
    await inParallel(2, runs / TRIGGERS_PER_BATCH, (batch) =>
      post(
        '/v2/batch/trigger',
        range(TRIGGERS_PER_BATCH).map((index) => ({
          destination: url,
          headers: headersOf(batch * TRIGGERS_PER_BATCH + index, later),
        })),
      ),
    );
    const step = { stepId: 1, stepName: 'pause', concurrent: 1 };
    await inParallel(64, runs, (index) =>
      index % 2 === 0
        ? post(`/v2/publish/${url}`, { ...step, stepType: 'SleepFor' }, headersOf(index, later))
        : post(
            `/v2/wait/event-${index}`,
            { url, timeout: '1d', step: { ...step, stepType: 'Wait' } },
            headersOf(index),
          ),
    );
    // Otherwise the measurement would catch the vacuum that these writes set off.
    await cluster.sql('VACUUM ANALYZE');
    await sleep(5000);
    report(`${runs} runs that sleep or wait`, await cluster.idlePercent(), '% of a core');
  });

const storage: Suite = ({ report }) =>
  withCluster({}, async (cluster) => {
    const app = await startApp(
      [cluster.url],
      cluster.client.token,
      inSequence(() => 'x'.repeat(100)),
    );
    const rowBytes = ['workflow_run', 'workflow_entry', 'record', 'outcome'].map(
      (table) => `(SELECT coalesce(sum(pg_column_size(t.*)), 0) FROM ${table} t)`,
    );
    const stored = async () =>
      (await cluster.sql<{ bytes: number }>(`SELECT (${rowBytes.join(' + ')})::int AS bytes`))[0]!.bytes;
    for (const steps of [10, 100, 500]) {
      const before = await stored();
      await runAll(cluster, app, 'steps', 1, steps);
      report(`Rows of a run of ${steps} steps with 100 B results`, ((await stored()) - before) / steps, 'B a step');
    }
    app.close();
  });

export default suiteOf({ latency, throughput, parallel, idle, storage });
