import { idCeiling, idFloor } from '@sendwell/core/ids';
import type { Orm } from '@sendwell/store/db/prisma';
import { EVENT_PREFIX, type EventFilter, type EventRow } from '../../rules/events/schemas.ts';
import type { Owner } from '../endpoints/find.ts';

const omit = { payload: true, partition: true, project_id: true } as const;

export const findEvent = (prisma: Orm, owner: Owner, id: string): Promise<EventRow | null> =>
  prisma.event.findFirst({ where: { ...owner, id }, omit });

/** Those made since `cutoff`, newest first, and one more than `limit`. Ids begin with their time, so they bound it. */
export function listEvents(prisma: Orm, owner: Owner, filter: EventFilter, cutoff: Date): Promise<EventRow[]> {
  const { type, tenant, created_after, created_before, cursor, limit } = filter;
  const gt = idFloor(EVENT_PREFIX, Math.max(cutoff.getTime(), (created_after?.at ?? 0) + 1));
  const end = created_before ? idFloor(EVENT_PREFIX, created_before.at) : idCeiling(EVENT_PREFIX);
  const id = { gt, lt: cursor && cursor < end ? cursor : end };
  return prisma.event.findMany({
    where: { type, tenant, id, ...owner },
    omit,
    orderBy: { id: 'desc' },
    take: limit + 1,
  });
}
