import type { Orm } from '@sendwell/store/db/prisma';
import type { EventTypeRow } from '../../rules/events/schemas.ts';

export interface EventTypeRef {
  project_id: string;
  name: string;
}

export const findEventType = (prisma: Orm, ref: EventTypeRef): Promise<EventTypeRow | null> =>
  prisma.eventType.findUnique({ where: { project_id_name: ref } });

/** By name. */
export const listEventTypes = (
  prisma: Orm,
  project_id: string,
  after: string | undefined,
  take: number,
): Promise<EventTypeRow[]> =>
  prisma.eventType.findMany({ where: { project_id, name: { gt: after } }, orderBy: { name: 'asc' }, take });

type Description = Omit<EventTypeRow, 'name' | 'created_at'>;

/** Gives nothing if the name is in use. */
export async function createEventType(prisma: Orm, ref: EventTypeRef, data: Description) {
  const row = { ...ref, ...data, created_at: data.updated_at };
  return (await prisma.eventType.createManyAndReturn({ data: row, skipDuplicates: true })).at(0);
}

export const saveEventType = (prisma: Orm, ref: EventTypeRef, data: Description): Promise<EventTypeRow> =>
  prisma.eventType.upsert({
    where: { project_id_name: ref },
    create: { ...ref, ...data, created_at: data.updated_at },
    update: data,
  });

export const deleteEventType = async (prisma: Orm, ref: EventTypeRef) =>
  (await prisma.eventType.deleteMany({ where: ref })).count > 0;
