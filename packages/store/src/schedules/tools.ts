import type { DestinationGuard } from '@sendwell/core/guard';
import { Calendar } from '@sendwell/core/schedules/calendar';
import type { Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';
import type { TemplateReaders } from './templates.ts';

/** What the transitions of schedules need beside their transaction. */
export interface ScheduleTools {
  store: Store;
  calendar: Calendar;
  guard: DestinationGuard;
  /** Gives the readers of the add-ons' kinds of schedule, for one transaction. Only a deliverer runs those. */
  addOnReaders?: (sql: Sql) => TemplateReaders;
}

/** Make them once and keep them: the calendar is a cache. */
export const scheduleTools = (store: Store, guard: DestinationGuard): ScheduleTools => ({
  store,
  guard,
  calendar: new Calendar(),
});
