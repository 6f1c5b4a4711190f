import { key } from '@sendwell/core/fields';
import type { Project } from '@sendwell/core/projects/project';
import { findByIdOrKey } from '@sendwell/store/schedules/find';
import type { ApiContext } from '../context.ts';

/**
 * Filters of requests or jobs, with the keys of a schedule and of an endpoint replaced by their ids. A value that names nothing
 * is kept, so the id of a deleted schedule or endpoint still matches its requests.
 */
export async function resolveFilterKeys<Filters extends { schedule_id?: unknown; endpoint_id?: unknown }>(
  { store, prisma }: ApiContext,
  project: Project,
  given: Filters,
): Promise<Filters> {
  const [scheduleName, endpointName] = [given.schedule_id, given.endpoint_id].map((name) => key.safeParse(name).data);
  const schedule =
    scheduleName && (await findByIdOrKey(prisma, { project_id: project.id, apis: ['v1'] }, scheduleName));
  const endpoint = endpointName && (await store.directory.find(store.db, project.id, [endpointName])).get(endpointName);
  return { ...given, ...(schedule && { schedule_id: schedule.id }), ...(endpoint && { endpoint_id: endpoint.id }) };
}
