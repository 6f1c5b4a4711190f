import { idFloor } from '@sendwell/core/ids';
import {
  type Actor,
  AUDIT_PREFIX,
  type AuditDetails,
  type AuditEntry,
  type AuditFilter,
} from '@sendwell/core/projects/audit';
import { iso } from '@sendwell/core/time';
import { deleteRows } from '../db/batches.ts';
import type { Orm } from '../db/prisma.ts';
import type { Database } from '../db/sql.ts';
import type { Prisma } from '../generated/client.ts';

/** Replaces the entry that has this id, if there is one. */
export async function saveAuditEntry(prisma: Orm, project_id: string, { actor, details, ...entry }: AuditEntry) {
  const actorColumns = { actor_type: actor.type, actor_id: actor.id, actor_name: actor.name };
  const row = { ...entry, ...actorColumns, project_id, details: details as Prisma.InputJsonObject };
  await prisma.auditEntry.upsert({ where: { id: entry.id }, create: row, update: row, select: { id: true } });
}

export async function deleteAuditEntry(prisma: Orm, id: string): Promise<void> {
  await prisma.auditEntry.deleteMany({ where: { id } });
}

/** Newest first. It reads one more than the limit, to tell whether a page follows. */
export async function listAuditEntries(
  prisma: Orm,
  project_id: string,
  { cursor, limit, ...filter }: AuditFilter,
): Promise<AuditEntry[]> {
  const rows = await prisma.auditEntry.findMany({
    where: { project_id, ...filter, id: { lt: cursor } },
    omit: { project_id: true },
    orderBy: { id: 'desc' },
    take: limit + 1,
  });
  return rows.map(({ actor_type, actor_id, actor_name, ...row }) => ({
    ...row,
    actor: { type: actor_type as Actor['type'], id: actor_id, name: actor_name },
    details: row.details as AuditDetails,
    created_at: iso(row.created_at),
  }));
}

export const pruneAuditEntries = (db: Database, cutoff: Date) =>
  deleteRows(db, 'audit_entry', 'id < $1', [idFloor(AUDIT_PREFIX, cutoff.getTime())]);
