import type { Project } from '@sendwell/core/projects/project';
import type { ScheduleScope } from '@sendwell/core/schedules/model';
import type { ApiContext } from '@sendwell/http/context';
import { found } from '@sendwell/http/schedules';
import { findByIdOrKey } from '@sendwell/store/schedules/find';

/** /v1 never sees a schedule that came through another API. */
export const V1_ONLY: readonly string[] = ['v1'];

export const scopeOf = (project: Project): ScheduleScope => ({ project_id: project.id, api: 'v1' });

/** The id and the scope of the schedule that a path names by its id or its key, or a 404. */
export const resolveSchedule = async ({ prisma }: ApiContext, project: Project, idOrKey: string, apis = V1_ONLY) =>
  found(await findByIdOrKey(prisma, { project_id: project.id, apis }, idOrKey));
