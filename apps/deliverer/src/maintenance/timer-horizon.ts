import { MINUTE, SECOND } from '@sendwell/core/time';
import { TIMER_HORIZON_MS } from '@sendwell/queue/timers';
import { scanTimers } from '@sendwell/store/engine/scan-timers';
import type { Sql } from '@sendwell/store/sql';
import type { DelivererContext } from '../context.ts';
import { isWithin, type PendingWorkProbe } from './pending-work.ts';
import type { Task } from './tasks.ts';

const NEAREST = 5000;

/**
 * Gives the nearest scheduled work its delayed jobs: once a minute as it comes within the horizon, and at once when
 * Redis has lost its data. Work beyond the nearest is still on time, since the stager reads the next time from Postgres.
 */
export const timerHorizonTask = (context: DelivererContext, sql: Sql, pending: PendingWorkProbe): Task => ({
  name: 'timer horizon',
  everyMs: 3 * SECOND,
  async run() {
    const { broker, store } = context;
    if (!isWithin((await pending()).timer_in_ms, TIMER_HORIZON_MS)) return;
    if (!broker.isReady || !(await broker.firstToSay('timers', MINUTE).catch(broker.report))) return;
    const now = store.clock.now();
    context.notify({ timers: await scanTimers(sql, now, now + TIMER_HORIZON_MS, NEAREST) });
  },
});
