import { setTimeout as sleep } from 'node:timers/promises';
import { DAY } from '@sendwell/core/time';
import type { AddOn } from '@sendwell/http/add-on';
import type { Log } from '@sendwell/runtime/log';
import type { Step } from '@sendwell/runtime/tasks';
import type { Pruning } from '@sendwell/store/db/batches';
import type { Database } from '@sendwell/store/db/sql';
import { pruneDestinations } from '@sendwell/store/engine/destination-status';
import { finishErasures } from '@sendwell/store/erasure/finish';
import { pruneAuditEntries } from '@sendwell/store/projects/audit';
import { pruneStats } from '@sendwell/store/projects/stats';
import { prunePaces } from '@sendwell/store/queues/pace';
import { purgeDeletedProjects } from '@sendwell/store/retention/deleted-projects';
import { pruneIdempotencyRecords } from '@sendwell/store/retention/idempotency';
import { emptyExpiredPartitions, rotatePartitions, trimLongPartitions } from '@sendwell/store/retention/partitions';
import type { DelivererContext } from '../context.ts';

/** Each step is followed by a rest this many times as long, which leaves Postgres to delivery. */
const REST_FACTOR = 4;
/** In a busy process a step is long because it waits its turn, and deleting must not starve for that. */
const MAX_REST_MS = 500;

/** Takes one step of a round at each turn. After a failure the round starts over. */
function pruning(log: Log, name: string, startRound: () => Pruning, restFactor = REST_FACTOR): Step {
  let round: Pruning | undefined;
  let deleted = 0;
  return async () => {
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
    if (step.value > 0) await sleep(Math.min((performance.now() - began) * restFactor, MAX_REST_MS));
    return true;
  };
}

/** The steps that delete old data. `retention` may have to read a whole table, which only `slowDb` allows. */
export function housekeepingSteps(
  { store, settings, log, notify }: DelivererContext,
  slowDb: Database,
  addOns: AddOn[],
) {
  const { db, clock } = store;
  const retentionMs = settings.retentionDays * DAY;
  const cutoff = () => new Date(clock.now() - retentionMs);
  const partitioned = addOns.flatMap((addOn) => addOn.partitioned ?? []);
  const erasers = addOns.flatMap((addOn) => addOn.eraser ?? []);
  return {
    partitions: () => rotatePartitions(db, retentionMs),
    destinations: () => pruneDestinations(db),
    paces: () => prunePaces(db),
    idempotency: pruning(log, 'idempotency records', () => pruneIdempotencyRecords(db)),
    deletedProjects: pruning(log, 'deleted projects', () => purgeDeletedProjects(db)),
    audit: pruning(log, 'audit', () => pruneAuditEntries(db, cutoff())),
    stats: pruning(log, 'stats', () => pruneStats(db)),
    addOns: pruning(log, 'add-ons', async function* () {
      for (const addOn of addOns) yield* addOn.prune(db, cutoff());
    }),
    erasures: pruning(log, 'erasures', () => finishErasures(store, erasers, notify), 1),
    retention: pruning(log, 'retention', async function* () {
      yield* emptyExpiredPartitions(slowDb, partitioned, cutoff(), notify);
      yield* trimLongPartitions(slowDb, partitioned, cutoff(), retentionMs);
    }),
  };
}
