import { type Outlook, readOutlook } from '@sendwell/store/engine/outlook';
import type { Sql } from '@sendwell/store/sql';

/** Long enough for the duties of one tick, and over before the next. */
const SHARED_FOR_MS = 250;

export type Lookout = () => Promise<Outlook>;

/** Duties that wake together share one reading, so an idle deliverer asks one question in place of a dozen. */
export function createLookout(sql: Sql): Lookout {
  let last: { outlook: Promise<Outlook>; askedAt: number } | undefined;
  return () => {
    if (!last || performance.now() - last.askedAt > SHARED_FOR_MS)
      last = { outlook: readOutlook(sql), askedAt: performance.now() };
    return last.outlook;
  };
}

export const isWithin = (inMs: number | null, limitMs: number) => inMs !== null && inMs <= limitMs;
