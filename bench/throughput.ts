import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { inParallel } from './client.ts';
import { type Cluster, type Report, scaled, type Suite, withCluster } from './harness.ts';
import { batchRate, eventOf, rateOf, singleRate, warmUp } from './load.ts';
import { type SinkOptions, startSink } from './sink.ts';
import { now, waitUntil } from './time.ts';

const body = eventOf(500);

/** The rate, and where the processor time of each of `count` deliveries went. */
const accounting = (cluster: Cluster, report: Report) =>
  async function accounted(name: string, count: number, measure: (count: number) => Promise<number>): Promise<void> {
    let rate = 0;
    const spent = await cluster.cpuDuring(async () => (rate = await measure(count)));
    const parts = Object.entries(spent).map(([part, ms]) => `${part} ${Math.round((ms * 1000) / count)}`);
    report(name, rate, `delivered/s (µs each: ${parts.join(', ')})`);
  };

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

/** Every first attempt fails, so half of all attempts do. It is a 500, because a 503 would open the circuit. */
async function failingRate({ client }: Cluster, count: number): Promise<number> {
  let succeeded = 0;
  const sink = await startSink({
    respond(req, res) {
      if (req.headers['sendwell-attempt'] === '1') res.statusCode = 500;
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
  return rateOf(count, send, received).finally(sink.close);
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
    const [count, accounted] = [sized(20_000), accounting(cluster, report)];
    const batches = (extra?: (index: number) => object) => (n: number) => batchRate(cluster, n, extra);
    const singles = (bytes: number, headers?: (index: number) => Record<string, string>) => (n: number) =>
      singleRate(cluster, n, bytes, headers);
    const idempotent = (index: number) => ({ 'idempotency-key': `k${index}` });
    const deduped = (index: number) => ({ dedupe_key: `d${index}` });
    const keyed = (index: number) => ({ concurrency_key: `c${index % 1000}` });
    await warmUp(cluster);
    await accounted('Batches of 100, 500 B bodies', count * 2, batches());
    await accounted('One request a call, 500 B bodies', count, singles(500));
    await accounted('One a call, with idempotency keys', count, singles(500, idempotent));
    await accounted('Quick send', count, (n) => quickSendRate(cluster, n));
    await accounted('One a call, 1 KB bodies', count, singles(1024));
    await accounted('One a call, 100 KB bodies', sized(3000), singles(100 * 1024));
    await accounted('One a call, 1 MiB bodies', scaled(300, scale), singles(2 ** 20));
    await accounted('Batches to an HTTPS receiver', count, (n) => spreadRate(cluster, n, 1, { tls }));
    await accounted('Batches to 1,000 destinations', count, (n) => spreadRate(cluster, n, 1000));
    await accounted('Batches in which every first attempt fails', count, (n) => failingRate(cluster, n));
    await accounted('Batches with a dedupe key each', count, batches(deduped));
    await accounted('Batches over 1,000 concurrency keys', count, batches(keyed));
  }).finally(() => rmSync(dir, { recursive: true }));
}) satisfies Suite;
