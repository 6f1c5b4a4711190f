import { idCeiling, idFloor } from '@sendwell/core/ids';
import type { Orm } from '@sendwell/store/db/prisma';
import { EVENT_PREFIX, type EventFilter, type EventRow } from '../../rules/events/schemas.ts';
import type { Owner } from '../endpoints/find.ts';

const omit = { payload: true, partition: true, project_id: true } as const;

export const findEvent = (prisma: Orm, owner: Owner, id: string): Promise<EventRow | null> =>
  prisma.event.findFirst({ where: { ...owner, id }, omit });

export const findEvents = (prisma: Orm, project_id: string, ids: string[]): Promise<EventRow[]> =>
  prisma.event.findMany({ where: { project_id, id: { in: ids } }, omit, orderBy: { id: 'desc' } });

/** Those made since `cutoff`, newest first, and one more than `limit`. Ids begin with their time, so they bound it. */
function selecting(owner: Owner, filter: EventFilter & { id?: string }, cutoff: Date) {
  const { type, tenant, source_id, created_after, created_before, cursor, limit } = filter;
  const gt = idFloor(EVENT_PREFIX, Math.max(cutoff.getTime(), (created_after?.at ?? 0) + 1));
  const end = created_before ? idFloor(EVENT_PREFIX, created_before.at) : idCeiling(EVENT_PREFIX);
  const id = { gt, lt: cursor && cursor < end ? cursor : end, equals: filter.id };
  return { where: { type, tenant, source_id, id, ...owner }, orderBy: { id: 'desc' }, take: limit + 1 } as const;
}

export const listEventIds = async (prisma: Orm, ...selection: Parameters<typeof selecting>) =>
  (await prisma.event.findMany({ ...selecting(...selection), select: { id: true } })).map(({ id }) => id);
