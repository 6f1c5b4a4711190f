import { key } from '@sendwell/core/fields';
import type { Project } from '@sendwell/core/projects/project';
import { findTargets } from '@sendwell/store/endpoints/targets';
import type { ApiContext } from '../context.ts';
import { withScheduleId } from '../schedules/scope.ts';

/** Filters of requests, with the keys of a schedule and of an endpoint replaced by their ids. */
export async function withIds(context: ApiContext, project: Project, given: Record<string, unknown>) {
  const filters = await withScheduleId(context, project, given);
  const name = key.safeParse(filters.endpoint_id).data;
  const endpoint = name && (await findTargets(context.store.db, project.id, [name])).get(name);
  return endpoint ? { ...filters, endpoint_id: endpoint.id } : filters;
}
