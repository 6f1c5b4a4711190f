import type { DestinationGuard } from '@sendwell/core/guard';
import { Calendar } from '@sendwell/core/schedules/calendar';
import { Catalogues } from '../jobs/catalogues.ts';
import type { Store } from '../open.ts';

/** What the transitions of schedules need beside their transaction. */
export interface ScheduleTools {
  store: Store;
  calendar: Calendar;
  catalogues: Catalogues;
  guard: DestinationGuard;
}

/** Make them once and keep them: they hold caches. */
export const scheduleTools = (store: Store, guard: DestinationGuard): ScheduleTools => ({
  store,
  guard,
  calendar: new Calendar(),
  catalogues: new Catalogues(),
});
