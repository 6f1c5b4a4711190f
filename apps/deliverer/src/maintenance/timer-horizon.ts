import { MINUTE, SECOND } from '@sendwell/core/time';
import { TIMER_HORIZON_MS } from '@sendwell/queue/timers';
import type { Step } from '@sendwell/runtime/tasks';
import type { Sql } from '@sendwell/store/db/sql';
import { restartWaits } from '@sendwell/store/engine/restart-waits';
import { scanTimers } from '@sendwell/store/engine/scan-timers';
import type { DelivererContext } from '../context.ts';
import { isWithin, type PendingWorkProbe } from './pending-work.ts';

const NEAREST = 5000;

/** Other deliverers notice a step of the clock a little later, and write waits by the old time until then. */
const RUNS_AFTER_STEP = 3;

/** Restarts the waits that the clock has left in the future. It looks after a step back, and at a start in case it missed one. */
function watchClock({ store, notify }: DelivererContext, sql: Sql): () => Promise<void> {
  let [offset, latest, runsLeft] = [-Infinity, 0, 1];
  return async () => {
    const now = store.clock.now();
    if (now - performance.now() < offset - SECOND) runsLeft = RUNS_AFTER_STEP;
    [offset, latest] = [now - performance.now(), Math.max(latest, now)];
    if (runsLeft === 0) return;
    for (let timers; (timers = await restartWaits(sql, latest + MINUTE)).length > 0;) notify({ timers });
    runsLeft--;
  };
}

/**
 * Gives the nearest scheduled work its delayed jobs: once a minute as it comes within the horizon, and at once when
 * Redis has lost its data. Work beyond the nearest is still on time, since the stager reads the next time from Postgres.
 */
export function timerHorizon(context: DelivererContext, sql: Sql, pending: PendingWorkProbe): Step {
  const { broker, store, notify } = context;
  const followClock = watchClock(context, sql);
  return async () => {
    await followClock();
    if (!isWithin((await pending()).timer_in_ms, TIMER_HORIZON_MS)) return;
    if (!broker.isReady || !(await broker.firstToSay('timers', MINUTE).catch(broker.report))) return;
    const now = store.clock.now();
    notify({ timers: await scanTimers(sql, now, now + TIMER_HORIZON_MS, NEAREST) });
  };
}
