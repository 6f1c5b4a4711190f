import { isFinished } from '@sendwell/core/delivery/model';
import { addPaces, type QueuePace } from '@sendwell/store/queues/pace';
import type { SettlementListener } from '../attempt-log.ts';
import type { DelivererContext } from '../context.ts';

/** With more busy queues than this, they take turns, so that the cost does not grow with their number. */
const QUEUES_PER_WRITE = 2000;
/** While this many wait for their turn, further queues are not counted. */
const MAX_UNWRITTEN = 10 * QUEUES_PER_WRITE;

/** Counts in memory what each queue finishes, and writes the counts. A write that fails only makes a pace too low. */
export function startQueuePace({ store: { db, clock } }: Pick<DelivererContext, 'store'>) {
  /** In the order in which they have waited to be written. */
  const unwritten = new Map<string, QueuePace>();

  const listener: SettlementListener = ({ project_id, queue }, { status, attempt }) => {
    if (!isFinished(status)) return;
    const [key, now] = [project_id + queue, attempt?.finished_at ?? clock.now()];
    const pace = unwritten.get(key);
    if (pace) [pace.finished, pace.last_at] = [pace.finished + 1, now];
    else if (unwritten.size < MAX_UNWRITTEN)
      unwritten.set(key, { project_id, queue, finished: 1, first_at: attempt?.started_at ?? now, last_at: now });
  };

  async function run(): Promise<void> {
    const paces: QueuePace[] = [];
    for (const [key, pace] of unwritten) {
      unwritten.delete(key);
      if (paces.push(pace) === QUEUES_PER_WRITE) break;
    }
    if (paces.length > 0) await addPaces(db, paces);
  }

  return { listener, run };
}
