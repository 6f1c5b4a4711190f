import type { ScheduleScope } from '@sendwell/core/schedules/model';
import type { Orm } from '../prisma.ts';
import type { ScheduleRef } from './find.ts';

/** Whether there was such a schedule. Occurrences that it has already made go on. */
export async function deleteSchedule(prisma: Orm, scope: ScheduleScope, ref: ScheduleRef): Promise<boolean> {
  const { count } = await prisma.schedule.deleteMany({ where: { ...scope, ...ref } });
  return count > 0;
}
