import { fill } from './fill.ts';
import { type Cluster, type Suite, withCluster } from './harness.ts';
import { batchRate, warmUp } from './load.ts';
import { now } from './sink.ts';

const countOld = async ({ sql }: Cluster) =>
  (
    await sql<{ rows: number }>(
      `SELECT count(*)::int AS rows FROM delivery WHERE finished_at < now() - interval '1 day'`,
    )
  )[0]!.rows;

/** The same load on the same history: first while it is kept, then while it is being deleted. */
export default (async ({ report, scale }) => {
  await withCluster({ deliverers: 0 }, async (cluster) => {
    const count = Math.ceil(30_000 * scale);
    await fill(cluster, { finished: Math.ceil(500_000 * scale) });
    for (const [name, days] of Object.entries({ 'nothing to delete': '30', 'retention at work': '1' })) {
      const deliverer = await cluster.addDeliverer({ SENDWELL_RETENTION_DAYS: days });
      await warmUp(cluster);
      const [before, began] = [await countOld(cluster), now()];
      report(name, await batchRate(cluster, count), 'delivered/s');
      const [seconds, after] = [(now() - began) / 1000, await countOld(cluster)];
      if (after === 0) throw new Error('The history was deleted before the load ended: raise --scale');
      report('  old requests', (before - after) / seconds, 'deleted/s');
      await deliverer.stop('SIGTERM');
    }
  });
}) satisfies Suite;
