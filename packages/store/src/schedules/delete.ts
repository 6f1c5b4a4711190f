import type { ScheduleScope } from '@sendwell/core/schedules/model';
import type { Orm } from '../db/prisma.ts';
import type { ScheduleRef } from './find.ts';

/** Whether there was such a schedule. Runs that it has already made are still delivered. */
export async function deleteSchedule(prisma: Orm, scope: ScheduleScope, ref: ScheduleRef): Promise<boolean> {
  const { count } = await prisma.schedule.deleteMany({ where: { ...scope, ...ref } });
  return count > 0;
}
