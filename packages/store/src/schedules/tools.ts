import type { DestinationGuard } from '@sendwell/core/guard';
import { Calendar } from '@sendwell/core/schedules/calendar';
import type { Store } from '../open.ts';
import type { ReaderFactory } from './templates.ts';

/** What the transitions of schedules need beside their transaction. */
export interface ScheduleTools {
  store: Store;
  calendar: Calendar;
  guard: DestinationGuard;
  /** Reads the schedules of kind `message`. Only a deliverer runs those. */
  messageRuns?: ReaderFactory;
}

/** Make them once and keep them: the calendar is a cache. */
export const scheduleTools = (store: Store, guard: DestinationGuard): ScheduleTools => ({
  store,
  guard,
  calendar: new Calendar(),
});
