import { ID_PREFIX } from '@sendwell/core/delivery/model';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Pruning } from '../db/batches.ts';
import type { Store } from '../db/store.ts';
import { endErasure, type PendingErasure, renewErasure, takeErasure } from './pending.ts';
import { goneFinder, type GoneFinder, scrubResponses } from './responses.ts';

/** An add-on's part in erasing. */
export interface Eraser {
  /** Erases what one of its subjects names. It may run any number of times, and yields how many deliveries each step erased. */
  erase(projectId: string, subject: unknown, wake: (wakeups: Wakeups) => void): Pruning;
  findGone: GoneFinder[];
}

const goneDeliveries = goneFinder(Object.values(ID_PREFIX), 'SELECT FROM record WHERE id = wanted');

/** Finishes the erasures that are due. */
export async function* finishErasures(store: Store, erasers: Eraser[], wake: (wakeups: Wakeups) => void): Pruning {
  async function* finish({ project_id, subject }: PendingErasure): Pruning {
    const opened: unknown = subject && JSON.parse(store.keyring.openText(subject, project_id));
    if (opened) for (const eraser of erasers) yield* eraser.erase(project_id, opened, wake);
    yield* scrubResponses(store, project_id, [goneDeliveries, ...erasers.flatMap((eraser) => eraser.findGone)]);
  }

  for (let taken; (taken = await takeErasure(store.db));) {
    // One that is asked for again meanwhile is still finished, so that a stream of erasures cannot put it off for ever.
    let held: PendingErasure | undefined = taken;
    for await (const count of finish(taken)) {
      held &&= await renewErasure(store.db, held);
      yield count;
    }
    if (held) await endErasure(store.db, held);
  }
}
