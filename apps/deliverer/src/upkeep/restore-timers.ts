import { MINUTE, SECOND } from '@sendwell/core/time';
import { TIMER_HORIZON_MS } from '@sendwell/queue/timers';
import { scanTimers } from '@sendwell/store/engine/scan-timers';
import type { Sql } from '@sendwell/store/sql';
import type { DelivererContext } from '../context.ts';
import type { Duty } from './duties.ts';
import { isWithin, type Lookout } from './lookout.ts';

const NEAREST = 5000;

/**
 * Gives the nearest scheduled work its delayed jobs: once a minute as it comes within the horizon, and at once when
 * Redis has lost its data. Whatever this misses is still on time, since the alarm reads the next time from Postgres.
 */
export const restoreTimersDuty = (context: DelivererContext, sql: Sql, lookout: Lookout): Duty => ({
  name: 'restore timers',
  everyMs: 3 * SECOND,
  async run() {
    const { broker, store } = context;
    if (!isWithin((await lookout()).timer_in_ms, TIMER_HORIZON_MS)) return;
    if (!broker.isReady || !(await broker.firstToSay('timers', MINUTE).catch(broker.report))) return;
    const now = store.clock.now();
    context.wake({ timers: await scanTimers(sql, now, now + TIMER_HORIZON_MS, NEAREST) });
  },
});
