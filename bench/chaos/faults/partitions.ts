import { setTimeout as sleep } from 'node:timers/promises';
import { HOUR } from '@sendwell/core/time';
import { eventTable } from '@sendwell/endpoints/store/events/retention';
import { emptyExpiredPartitions, rotatePartitions } from '@sendwell/store/retention/partitions';
import pg from 'pg';
import { submitUntilAccepted, itemFor } from '../calls.ts';
import type { Rig } from '../rig.ts';
import { demand, type Fault, within, withWitness } from './fault.ts';

/** Retention leaves a partition alone for over an hour after its last use. Here it is as long as a statement may take. */
const REST_MS = 4000;
const LOCK_NOT_AVAILABLE = '55P03';

const partitionsOf = async ({ db }: Rig) =>
  (await db.query<{ number: number }>('SELECT number FROM partition WHERE started_at IS NOT NULL')).map(
    ({ number }) => number,
  );

/** Runs the deliverers' own retention code as if the history had expired, while work of every state is in the partition. */
export const dropPartitions: Fault = {
  seconds: 7,
  run: (rig, _random, loads) =>
    withWitness(rig, async (witness) => {
      const waiting = Array.from({ length: 200 }, () => itemFor(rig, {}, { queue: 'outlives-its-partition' }));
      const { client } = rig.apis[0]!;
      await client.call('POST', '/v1/queues/outlives-its-partition/pause');
      let [moved, gaveWay] = [0, 0];
      try {
        await submitUntilAccepted(rig, 0, waiting);
        await rotatePartitions(rig.db, 0);
        await sleep(REST_MS);
        for (const load of loads) await load.readHistory?.();
        await within(30_000, 'the old partition is emptied', async () => {
          try {
            for await (const rows of emptyExpiredPartitions(
              rig.db,
              [eventTable],
              new Date(Date.now() + HOUR),
              () => {},
            ))
              moved += rows;
          } catch (error) {
            if (!(error instanceof pg.DatabaseError && error.code === LOCK_NOT_AVAILABLE)) throw error;
            gaveWay++;
          }
          return (await partitionsOf(rig)).length === 1;
        });
      } finally {
        await client.call('POST', '/v1/queues/outlives-its-partition/resume');
      }
      demand(moved > waiting.length, `Only ${moved} deliveries were moved`);
      witness.release();
      await witness.succeeds(5000);
      await within(10_000, 'the moved work is delivered', () => waiting.every(({ entry }) => entry.delivered));
      return `about ${moved} unfinished deliveries moved; TRUNCATE gave way ${gaveWay} times`;
    }),
};
