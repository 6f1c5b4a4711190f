// The ledger's checks of rates and order. Each allows for any delay on the way, so a busy machine cannot fail it.
import type { SteppingClock } from './clock.ts';
import type { Entry } from './ledger.ts';

/** How many neighbouring attempts of a queue are compared with its rate. */
const ATTEMPTS_COMPARED = 64;

/**
 * An attempt starts after its request was made and before it arrives. So of the requests made from some moment on, only
 * the limit may arrive in the first period, twice the limit in two periods, and so on.
 */
export function rateBreaches(entries: Entry[], clock: SteppingClock): string[] {
  const byQueue = new Map<NonNullable<Entry['rate']>, { openedAt: number; at: number }[]>();
  for (const { rate, openedAt, arrivals } of entries) {
    if (!rate) continue;
    if (!byQueue.has(rate)) byQueue.set(rate, []);
    byQueue.get(rate)!.push(...arrivals.map(({ at }) => ({ openedAt, at })));
  }
  return [...byQueue].flatMap(([{ queue, perSecond }, attempts]) => {
    const exceeded = attempts.find(({ openedAt }, first) =>
      attempts
        .slice(first, first + ATTEMPTS_COMPARED)
        .map(({ at }) => at)
        .sort((a, b) => a - b)
        .some(
          (at, index) =>
            at < openedAt + Math.floor(index / perSecond) * 1000 && !clock.stepped('forward', openedAt, at),
        ),
    );
    return exceeded ? `${queue} exceeded its rate after ${new Date(exceeded.openedAt).toISOString()}` : [];
  });
}

export const orderBreaches = (overtakers: Entry[]): string[] =>
  overtakers.map(({ id, follows }) => `${id} arrived before ${follows!.id} was delivered, in an ordered queue`);
