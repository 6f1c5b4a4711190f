import { SECOND } from '@sendwell/core/time';
import type { ClaimsInFlight } from './complete/claims-in-flight.ts';
import type { Completer } from './complete/completer.ts';
import type { HttpSender } from './execute/http/sender.ts';

/** With the two waits after it, this fits in the 30 s that Kubernetes allows by default. */
export const DRAIN_MS = 20 * SECOND;
const FLUSH_MS = 5 * SECOND;
const TASKS_MS = 3 * SECOND;

async function within(ms: number, work: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<false>((resolve) => (timer = setTimeout(resolve, ms, false)));
  return Promise.race([work.then(() => true), expiry]).finally(() => clearTimeout(timer));
}

/** Tasks can be cut off at any point, so one that is stuck behind a lock or a silent server is left behind. */
export const awaitTasks = (stopping: Promise<unknown>) => within(TASKS_MS, stopping);

/** Lets attempts finish, hands back those that do not, and tells whether every result reached Postgres. */
export async function drain(
  { inFlight, sender, completer }: { inFlight: ClaimsInFlight; sender: HttpSender; completer: Completer },
  drainMs: number,
): Promise<boolean> {
  await within(drainMs, inFlight.emptied());
  sender.abort();
  const flushed = await within(FLUSH_MS, inFlight.emptied());
  completer.giveUp();
  return flushed;
}
