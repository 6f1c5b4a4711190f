import type { DestinationGuard } from '@sendwell/core/guard';
import { Calendar } from '@sendwell/core/schedules/calendar';
import type { Store } from '../open.ts';

/** What the transitions of schedules need beside their transaction. */
export interface ScheduleTools {
  store: Store;
  calendar: Calendar;
  guard: DestinationGuard;
}

/** Make them once and keep them: the calendar is a cache. */
export const scheduleTools = (store: Store, guard: DestinationGuard): ScheduleTools => ({
  store,
  guard,
  calendar: new Calendar(),
});
