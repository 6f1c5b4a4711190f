import { notFound } from '@sendwell/core/errors';
import type { Project } from '@sendwell/core/projects/project';
import type { ScheduleScope } from '@sendwell/core/schedules/model';

/** /v1 never sees a schedule that came through another door. */
export const scopeOf = (project: Project): ScheduleScope => ({ project_id: project.id, api: 'v1' });

export function found<Row>(schedule: Row | null | undefined): Row {
  if (!schedule) throw notFound('schedule');
  return schedule;
}
