import { setTimeout as sleep } from 'node:timers/promises';
import { DAY, MINUTE } from '@sendwell/core/time';
import { pruneAuditEntries } from '@sendwell/store/projects/audit';
import type { Pruning } from '@sendwell/store/retention/batches';
import { purgeDeletedProjects } from '@sendwell/store/retention/deleted-projects';
import { pruneFinished } from '@sendwell/store/retention/finished';
import { pruneIdempotencyRecords } from '@sendwell/store/retention/idempotency';
import type { DelivererContext } from '../context.ts';
import type { Duty } from './duties.ts';

/** Each step is followed by a rest this many times as long, which leaves Postgres to delivery. */
const REST_FACTOR = 4;
/** In a busy process a step is long because it waits its turn, and deleting must not starve for that. */
const MAX_REST_MS = 500;

/** Takes one step of a round at each run. After a failure the round starts over. */
function pruningDuty({ log }: DelivererContext, name: string, startRound: () => Pruning): Duty {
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
        if (deleted > 0) log.info({ duty: name, rows: deleted }, 'Old data was deleted');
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

export function retentionDuties(context: DelivererContext): Duty[] {
  const { store, settings } = context;
  const cutoff = () => new Date(store.clock.now() - settings.retentionDays * DAY);
  return [
    pruningDuty(context, 'retention', () => pruneFinished(store.db, cutoff())),
    pruningDuty(context, 'receipts', () => pruneIdempotencyRecords(store.db)),
    pruningDuty(context, 'audit', () => pruneAuditEntries(store.db, cutoff())),
    pruningDuty(context, 'deleted projects', () => purgeDeletedProjects(store.db)),
  ];
}
