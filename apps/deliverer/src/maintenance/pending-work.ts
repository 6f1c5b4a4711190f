import type { Sql } from '@sendwell/store/db/sql';
import { type PendingWork, readPendingWork } from '@sendwell/store/engine/pending-work';

/** Long enough for the tasks of one tick, and over before the next. */
const SHARED_FOR_MS = 250;

export type PendingWorkProbe = () => Promise<PendingWork>;

/** Tasks that wake together share one reading, so an idle deliverer asks one question in place of a dozen. */
export function createPendingWorkProbe(sql: Sql): PendingWorkProbe {
  let last: { reading: Promise<PendingWork>; askedAt: number } | undefined;
  return () => {
    if (!last || performance.now() - last.askedAt > SHARED_FOR_MS)
      last = { reading: readPendingWork(sql), askedAt: performance.now() };
    return last.reading;
  };
}

export const isWithin = (inMs: number | null, limitMs: number) => inMs !== null && inMs <= limitMs;
