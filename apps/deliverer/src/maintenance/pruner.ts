import { setTimeout as sleep } from 'node:timers/promises';
import { DAY, MINUTE } from '@sendwell/core/time';
import type { AddOn } from '@sendwell/http/add-on';
import type { Task } from '@sendwell/runtime/tasks';
import type { Pruning } from '@sendwell/store/db/batches';
import type { Database } from '@sendwell/store/db/sql';
import { pruneDestinations } from '@sendwell/store/engine/destination-status';
import { pruneAuditEntries } from '@sendwell/store/projects/audit';
import { prunePaces } from '@sendwell/store/queues/pace';
import { purgeDeletedProjects } from '@sendwell/store/retention/deleted-projects';
import { pruneIdempotencyRecords } from '@sendwell/store/retention/idempotency';
import { emptyExpiredPartitions, rotatePartitions, trimLongPartitions } from '@sendwell/store/retention/partitions';
import type { DelivererContext } from '../context.ts';

/** Each step is followed by a rest this many times as long, which leaves Postgres to delivery. */
const REST_FACTOR = 4;
/** In a busy process a step is long because it waits its turn, and deleting must not starve for that. */
const MAX_REST_MS = 500;

/** Takes one step of a round at each run. After a failure the round starts over. */
function pruningTask({ log }: DelivererContext, name: string, startRound: () => Pruning): Task {
  let round: Pruning | undefined;
  let deleted = 0;
  return {
    name,
    everyMs: MINUTE,
    async run() {
      const [current, began] = [round ?? startRound(), performance.now()];
      round = undefined;
      const step = await current.next();
      if (step.done) {
        if (deleted > 0) log.info({ task: name, rows: deleted }, 'Old data was deleted');
        deleted = 0;
        return false;
      }
      round = current;
      deleted += step.value;
      if (step.value > 0) await sleep(Math.min((performance.now() - began) * REST_FACTOR, MAX_REST_MS));
      return true;
    },
  };
}

/** `slowDb` is for the statements that may have to read a whole table. */
export function pruningTasks(context: DelivererContext, slowDb: Database, addOns: AddOn[]): Task[] {
  const { store, settings } = context;
  const retentionMs = settings.retentionDays * DAY;
  const cutoff = () => new Date(store.clock.now() - retentionMs);
  const partitioned = addOns.flatMap((addOn) => addOn.partitioned ?? []);
  return [
    { name: 'partitions', everyMs: MINUTE, run: () => rotatePartitions(store.db, retentionMs) },
    { name: 'destinations', everyMs: MINUTE, run: () => pruneDestinations(store.db) },
    { name: 'queue paces', everyMs: MINUTE, run: () => prunePaces(store.db) },
    pruningTask(context, 'retention', async function* () {
      yield* emptyExpiredPartitions(slowDb, partitioned, cutoff(), context.notify);
      yield* trimLongPartitions(slowDb, partitioned, cutoff(), retentionMs);
    }),
    pruningTask(context, 'idempotency records', () => pruneIdempotencyRecords(store.db)),
    pruningTask(context, 'deleted projects', () => purgeDeletedProjects(store.db)),
    pruningTask(context, 'audit', () => pruneAuditEntries(store.db, cutoff())),
    pruningTask(context, 'add-ons', async function* () {
      for (const addOn of addOns) yield* addOn.prune(store.db, cutoff());
    }),
  ];
}
