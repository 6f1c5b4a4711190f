import { key } from '@sendwell/core/fields';
import type { Project } from '@sendwell/core/projects/project';
import { findTargets } from '@sendwell/store/endpoints/targets';
import { findByIdOrKey } from '@sendwell/store/schedules/find';
import type { ApiContext } from '../context.ts';
import { V1_ONLY } from '../schedules/scope.ts';

/**
 * Filters of requests, with the keys of a schedule and of an endpoint replaced by their ids. A value that names nothing
 * is kept, so the id of a deleted schedule or endpoint still matches its requests.
 */
export async function withIds({ store, prisma }: ApiContext, project: Project, given: Record<string, unknown>) {
  const [scheduleName, endpointName] = [given.schedule_id, given.endpoint_id].map((name) => key.safeParse(name).data);
  const filters = { ...given };
  const schedule =
    scheduleName && (await findByIdOrKey(prisma, { project_id: project.id, apis: V1_ONLY }, scheduleName));
  if (schedule) filters.schedule_id = schedule.id;
  const endpoint = endpointName && (await findTargets(store.db, project.id, [endpointName])).get(endpointName);
  if (endpoint) filters.endpoint_id = endpoint.id;
  return filters;
}
