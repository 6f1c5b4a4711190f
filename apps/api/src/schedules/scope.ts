import { notFound } from '@sendwell/core/errors';
import { key } from '@sendwell/core/fields';
import type { Project } from '@sendwell/core/projects/project';
import type { ScheduleScope } from '@sendwell/core/schedules/model';
import { findScheduleId } from '@sendwell/store/schedules/find';
import type { ApiContext } from '../context.ts';

/** /v1 never sees a schedule that came through another API. */
export const scopeOf = (project: Project): ScheduleScope => ({ project_id: project.id, api: 'v1' });

export function found<Row>(schedule: Row | null | undefined): Row {
  if (!schedule) throw notFound('schedule');
  return schedule;
}

/** The id of the schedule that a path names by its id or its key, or a 404. */
export const scheduleIdOf = async ({ prisma }: ApiContext, project: Project, idOrKey: string) =>
  found(await findScheduleId(prisma, scopeOf(project), idOrKey));

/** Filters of requests, with a key in `schedule_id` replaced by the id. A deleted schedule's id still matches its runs. */
export async function withScheduleId({ prisma }: ApiContext, project: Project, filters: Record<string, unknown>) {
  const given = key.safeParse(filters.schedule_id).data;
  const id = given && (await findScheduleId(prisma, scopeOf(project), given));
  return id ? { ...filters, schedule_id: id } : filters;
}
