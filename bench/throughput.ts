import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { inParallel } from './client.ts';
import { type Cluster, type Report, type Suite, withCluster } from './harness.ts';
import { batchRate, eventOf, rateOf, singleRate, warmUp } from './load.ts';
import { now, type SinkOptions, startSink, waitUntil } from './sink.ts';

const body = eventOf(500);

/** The rate, and where each delivery's processor time went. */
async function accounted(
  cluster: Cluster,
  report: Report,
  name: string,
  count: number,
  measure: () => Promise<number>,
): Promise<void> {
  const spent = await cluster.cpuDuring(async () => report(name, await measure(), 'delivered/s'));
  for (const [part, ms] of Object.entries(spent)) report(`  ${part}`, (ms * 1000) / count, 'µs each');
}

async function spreadRate(
  { client }: Cluster,
  count: number,
  sinkCount: number,
  options?: SinkOptions,
): Promise<number> {
  const sinks = await Promise.all(Array.from({ length: sinkCount }, () => startSink(options)));
  const send = () => client.sendAll(count, (index) => ({ url: `${sinks[index % sinkCount]!.url}/${index}`, body }));
  const received = async () =>
    Math.max(...(await Promise.all(sinks.map((sink) => sink.received(Math.floor(count / sinkCount))))));
  return rateOf(count, send, received).finally(() => sinks.forEach((sink) => sink.close()));
}

async function quickSendRate({ client }: Cluster, count: number): Promise<number> {
  const [sink, text] = [await startSink(), JSON.stringify(body)];
  const send = () => inParallel(64, count, (index) => client.raw('POST', `/v1/send/${sink.url}/${index}`, text));
  return rateOf(count, send, () => sink.received(count)).finally(sink.close);
}

/** Every first attempt fails, so half of all attempts do. */
async function failingRate({ client }: Cluster, count: number): Promise<number> {
  let succeeded = 0;
  const sink = await startSink({
    respond(req, res) {
      if (req.headers['sendwell-attempt'] === '1') res.statusCode = 503;
      else succeeded++;
      res.end('Try again later');
    },
  });
  const send = () =>
    client.sendAll(count, (index) => ({ url: `${sink.url}/${index}`, body, backoff: { initial_ms: 100 } }));
  const received = () =>
    waitUntil(
      () => succeeded >= count,
      180,
      () => `${succeeded} succeeded`,
    ).then(now);
  return rateOf(count * 2, send, received).finally(sink.close);
}

export default (async ({ report, scale }) => {
  const sized = (count: number) => Math.ceil((count * scale) / 1000) * 1000;
  const altNames = [{ type: 7 as const, ip: '127.0.0.1' }];
  const pems = await generate([{ name: 'commonName', value: 'bench' }], {
    keyType: 'ec',
    extensions: [{ name: 'subjectAltName', altNames }],
  });
  const dir = mkdtempSync(join(tmpdir(), 'sendwell-bench-'));
  writeFileSync(join(dir, 'ca.pem'), pems.cert);
  const tls = { key: Buffer.from(pems.private), cert: Buffer.from(pems.cert) };

  await withCluster({ env: { NODE_EXTRA_CA_CERTS: join(dir, 'ca.pem') } }, async (cluster) => {
    const count = sized(20_000);
    await warmUp(cluster);
    await accounted(cluster, report, 'Batches of 100, 500 B bodies', count * 2, () => batchRate(cluster, count * 2));
    await accounted(cluster, report, 'One request a call, 500 B bodies', count, () => singleRate(cluster, count));
    report(
      'One a call, with idempotency keys',
      await singleRate(cluster, count, 500, (index) => ({ 'idempotency-key': `k${index}` })),
      'delivered/s',
    );
    report('Quick send', await quickSendRate(cluster, count), 'delivered/s');
    report('One a call, 1 KB bodies', await singleRate(cluster, count, 1024), 'delivered/s');
    report('One a call, 100 KB bodies', await singleRate(cluster, sized(3000), 100 * 1024), 'delivered/s');
    report('One a call, 1 MiB bodies', await singleRate(cluster, Math.ceil(300 * scale), 2 ** 20), 'delivered/s');
    report('Batches to an HTTPS receiver', await spreadRate(cluster, count, 1, { tls }), 'delivered/s');
    report('Batches to 1,000 destinations', await spreadRate(cluster, count, 1000), 'delivered/s');
    report('Batches with half of all attempts failing', await failingRate(cluster, count), 'attempts/s');
    report(
      'Batches with a dedupe key each',
      await batchRate(cluster, count, (index) => ({ dedupe_key: `d${index}` })),
      'delivered/s',
    );
    report(
      'Batches over 1,000 concurrency keys',
      await batchRate(cluster, count, (index) => ({ concurrency_key: `c${index % 1000}` })),
      'delivered/s',
    );
  }).finally(() => rmSync(dir, { recursive: true }));
}) satisfies Suite;
