import { SECOND } from '@sendwell/core/time';
import type { AddOn } from '@sendwell/http/add-on';
import { Schedulers } from '@sendwell/queue/schedulers';
import { TIMER_HORIZON_MS } from '@sendwell/queue/timers';
import type { Sql } from '@sendwell/store/db/sql';
import { upcomingTimings } from '@sendwell/store/schedules/due';
import { noteUnreadableSchedules } from '@sendwell/store/schedules/failures';
import { replanSchedules } from '@sendwell/store/schedules/replan';
import { rewindSchedules } from '@sendwell/store/schedules/rewind';
import type { TemplateReaders } from '@sendwell/store/schedules/templates';
import { scheduleTools } from '@sendwell/store/schedules/tools';
import type { DelivererContext } from '../context.ts';
import { isWithin, type PendingWorkProbe } from '../maintenance/pending-work.ts';
import { Scheduler } from './scheduler.ts';
import { Watch } from './watch.ts';

/** Only the schedules that run next have a scheduler, so Redis stays small however many there are. */
const NEAREST = 100;

/** Starts answering ticks, and gives the steps that keep schedules running with or without them. */
export function startSchedules(context: DelivererContext, pending: PendingWorkProbe, addOns: AddOn[]) {
  const { store, broker, settings, log } = context;
  const addOnReaders = (sql: Sql) =>
    Object.assign({}, ...addOns.map((addOn) => addOn.scheduleReaders?.(sql))) as TemplateReaders;
  const tools = { ...scheduleTools(store, settings.guard), addOnReaders };
  const watch = new Watch(store.db);
  const scheduler = new Scheduler(context, tools, watch);
  const jobSchedulers = new Schedulers(broker, tools.calendar, store.clock);
  jobSchedulers.work(() => scheduler.fire());

  let mayHaveSchedulers = true;

  async function syncSchedulers(): Promise<void> {
    mayHaveSchedulers ||= isWithin((await pending()).schedule_in_ms, TIMER_HORIZON_MS);
    if (!mayHaveSchedulers) return;
    if (!broker.isReady || !(await broker.firstToSay('schedulers', 0.9 * SECOND).catch(broker.report))) return;
    const upcoming = await upcomingTimings(store.db, store.clock.now() + TIMER_HORIZON_MS, NEAREST);
    const added = await jobSchedulers.keepOnly(upcoming).catch(broker.report);
    if (added !== undefined) mayHaveSchedulers = upcoming.length > 0;
    // A new job scheduler first ticks at its next time, so a run that fell due before it existed is fired here.
    if (added) while (await scheduler.fire());
  }

  async function watchSchedules(): Promise<boolean> {
    const count = (await watch.report()) ? await rewindSchedules(tools) : 0;
    if (count > 0) log.warn({ count }, "The database's clock has gone back, so schedules go on from its new time");
    return count > 0;
  }

  return {
    syncSchedulers,
    watch: watchSchedules,
    fireDue: async () => isWithin((await pending()).schedule_in_ms, 0) && scheduler.fire(),
    check: async () => (await replanSchedules(tools)) || noteUnreadableSchedules(store),
  };
}
