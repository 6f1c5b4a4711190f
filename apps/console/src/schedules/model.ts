import type { Status } from '@sendwell/core/delivery/model';
import type { ScheduleKind } from '@sendwell/core/schedules/model';
import type { ScheduleDetail, ScheduleSummary } from '@sendwell/core/schedules/schemas';

/** What the console's own routes add to the objects of /v1. */
interface Extras {
  kind: ScheduleKind;
  url: string;
  last_run_status: Status | null;
}

export type ScheduleRow = Omit<ScheduleSummary, keyof Extras> & Extras;
export type Schedule = ScheduleDetail & Extras;
export type Timing = Schedule['timing'];
