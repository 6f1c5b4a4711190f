import type { Orm } from '@sendwell/store/db/prisma';
import { prepared, type Sql } from '@sendwell/store/db/sql';
import type { ProjectRow } from '@sendwell/store/projects/projects';

const FIND = prepared(
  'find-portal-link',
  `SELECT project.*, tenant, read_only FROM portal_link link JOIN project ON project.id = project_id
   WHERE link.id = $1 AND link.expires_at > $2 AND deleted_at IS NULL
     AND (api_key_id IS NULL OR (
       SELECT revoked_at IS NULL AND (api_key.expires_at > $2) IS NOT FALSE FROM api_key WHERE api_key.id = api_key_id))`,
);

/** A link that works, with its project. */
export const findLiveLink = async (sql: Sql, id: string, now: number) =>
  (await sql.query<ProjectRow & { tenant: string; read_only: boolean }>(FIND, [id, new Date(now)]))[0];

/** Gives how many of them had not expired yet. */
export const endLinks = async (prisma: Orm, project_id: string, tenant: string, now: number) =>
  (await prisma.portalLink.deleteMany({ where: { project_id, tenant, expires_at: { gt: new Date(now) } } })).count;
