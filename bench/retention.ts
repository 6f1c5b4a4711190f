import { setTimeout as sleep } from 'node:timers/promises';
import { fill } from './fill.ts';
import { type Cluster, type Report, scaled, type Suite, withCluster } from './harness.ts';
import { batchRate } from './load.ts';
import { startSink } from './sink.ts';
import { now, waitUntil } from './time.ts';

const ROUNDS = 4;
const HOSTS = 8;
const URLS_PER_HOST = 250;

const SIZES = `
  SELECT substring(relname FROM '^[a-z]+') AS name, sum(pg_total_relation_size(oid))::float8 AS bytes FROM pg_class
  WHERE relkind = 'r' AND relname ~ '^(work|(record|outcome|attempt)_[0-9]+)$' GROUP BY 1 ORDER BY 2 DESC`;

const sizes = ({ sql }: Cluster) => sql<{ name: string; bytes: number }>(SIZES);
const totalBytes = async (cluster: Cluster) => (await sizes(cluster)).reduce((sum, table) => sum + table.bytes, 0);

/**
 * The size of the files, with their indexes. History grows with every request. `work` is as large as the rows that pass
 * through it between two vacuums, so it is measured at the end of each round, just before one.
 */
async function measureDisk(cluster: Cluster, perRound: number, report: Report): Promise<void> {
  const sinks = await Promise.all(Array.from({ length: HOSTS }, (_, n) => startSink({ host: `127.0.0.${n + 1}` })));
  const body = { note: 'x'.repeat(500 - '{"note":""}'.length) };
  const isDone = async () => (await cluster.sql('SELECT FROM work ORDER BY status DESC LIMIT 1')).length === 0;
  for (let round = 1; round <= ROUNDS; round++) {
    await cluster.sql('VACUUM work');
    await cluster.client.sendAll(perRound, (index) => ({
      url: `${sinks[index % HOSTS]!.url}/hooks/customers/${Math.floor(index / HOSTS) % URLS_PER_HOST}`,
      body,
    }));
    await waitUntil(isDone, 600, () => 'not all requests were delivered');
    const work = (await sizes(cluster)).find((table) => table.name === 'work')!.bytes;
    const count = round * perRound;
    report(
      `History of ${count} finished requests of 500 bytes`,
      ((await totalBytes(cluster)) - work) / count,
      'bytes each',
    );
    report('  the table of unfinished work', work / 2 ** 20, 'MB');
  }
  for (const sink of sinks) sink.close();
}

/** Six partitions of `fill` are older than a day, but the sixth ended too recently to be emptied. The first is soon in use again. */
const EXPIRED = "FROM partition WHERE number <= 5 AND started_at < now() - interval '1 day'";

/** The same load on the same history: first while it is kept, then while it is being deleted. */
async function measureDeleting(cluster: Cluster, count: number, report: Report): Promise<void> {
  for (const [name, days] of Object.entries({ 'nothing to delete': '30', 'retention at work': '1' })) {
    const before = await totalBytes(cluster);
    const [old] = await cluster.sql<{ rows: number }>(
      `SELECT count(*)::int AS rows FROM outcome WHERE partition IN (SELECT number ${EXPIRED})`,
    );
    // A deliverer deletes as it starts, so the load is already waiting for it.
    const load = batchRate(cluster, count);
    await sleep(1000);
    const deliverer = await cluster.addDeliverer({ SENDWELL_RETENTION_DAYS: days });
    const began = now();
    const isDeleted = async () => (await sleep(200), (await cluster.sql(`SELECT ${EXPIRED}`)).length === 0);
    const deleting = days === '1' && waitUntil(isDeleted, 300, () => 'old partitions remain').then(now);
    report(`Batches, ${name}`, await load, 'delivered/s');
    const loadSeconds = (now() - began) / 1000;
    if (deleting) {
      report('  the load ended after', loadSeconds, 's');
      report(`  ${old!.rows} old requests were gone after`, ((await deleting) - began) / 1000, 's');
      report('  disk before', before / 2 ** 20, 'MB');
      report('  disk after, with the new requests', (await totalBytes(cluster)) / 2 ** 20, 'MB');
    }
    await deliverer.stop('SIGTERM');
  }
}

export default (async ({ report, scale }) => {
  await withCluster({}, (cluster) => measureDisk(cluster, scaled(75_000, scale), report));
  await withCluster({ deliverers: 0 }, async (cluster) => {
    await fill(cluster, { finished: scaled(1_000_000, scale), longDelayed: scaled(10_000, scale) });
    await measureDeleting(cluster, scaled(150_000, scale), report);
  });
}) satisfies Suite;
