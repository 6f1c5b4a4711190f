import { newId } from '@sendwell/core/ids';
import { hashApiKey } from '@sendwell/core/projects/project';
import { DEFAULT_SCOPES, type Scope } from '@sendwell/core/projects/scopes';
import type { Orm } from '../db/prisma.ts';
import { lock, prepared, type Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';
import { insertProject, type ProjectRow } from './projects.ts';

export interface ApiKeyRow {
  id: string;
  name: string | null;
  last_four: string;
  scopes: string[];
  created_at: Date;
  revoked_at: Date | null;
}

export async function insertApiKey(
  sql: Sql,
  projectId: string,
  key: string,
  now: number,
  { name, scopes, fromSetting = false }: { name?: string | null; scopes?: Scope[] | null; fromSetting?: boolean } = {},
) {
  const [row] = await sql.query<ApiKeyRow>(
    `INSERT INTO api_key (id, project_id, hash, last_four, name, from_setting, scopes)
     VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING *`,
    [newId('key', now), projectId, hashApiKey(key), key.slice(-4), name, fromSetting, scopes ?? DEFAULT_SCOPES],
  );
  return row!;
}

/** A key that works, with its project. */
export interface LiveKeyRow extends ProjectRow {
  key_id: string;
  key_name: string | null;
  scopes: Scope[];
}

const liveKeyBy = (column: 'hash' | 'id') =>
  prepared(
    `live-key-by-${column}`,
    `SELECT p.id, p.name, monthly_requests, max_schedules, max_unfinished, calls_per_second, history_retention_days, p.created_at,
     k.${column} AS found_by, k.id AS key_id, k.name AS key_name, k.scopes
   FROM api_key k JOIN project p ON p.id = k.project_id
   WHERE k.${column} = ANY ($1) AND k.revoked_at IS NULL AND p.deleted_at IS NULL`,
  );

const [BY_HASH, BY_ID] = [liveKeyBy('hash'), liveKeyBy('id')];

/** Gives a row for each key that works, and undefined for each other, in their order. */
export async function findLiveKeys(sql: Sql, keys: string[]): Promise<(LiveKeyRow | undefined)[]> {
  const hashes = keys.map(hashApiKey);
  const rows = await sql.query<LiveKeyRow & { found_by: string }>(BY_HASH, [hashes]);
  const byHash = new Map(rows.map((row) => [row.found_by, row]));
  return hashes.map((hash) => byHash.get(hash));
}

export const findLiveKeyById = async (sql: Sql, id: string) => (await sql.query<LiveKeyRow>(BY_ID, [[id]]))[0];

export const listApiKeys = (
  prisma: Orm,
  project_id: string,
  cursor: string | undefined,
  take: number,
): Promise<ApiKeyRow[]> =>
  prisma.apiKey.findMany({ where: { project_id, id: { lt: cursor } }, orderBy: { id: 'desc' }, take });

export async function revokeApiKey(
  prisma: Orm,
  project_id: string,
  id: string,
  now: number,
): Promise<ApiKeyRow | null> {
  await prisma.apiKey.updateMany({ where: { project_id, id, revoked_at: null }, data: { revoked_at: new Date(now) } });
  return prisma.apiKey.findFirst({ where: { project_id, id } });
}

/**
 * Makes sure that the default project exists with this key, and revokes the key that the setting held before.
 * A key that is already known changes nothing, so an old process that restarts cannot bring one back.
 * Returns whether the key works.
 */
export const ensureDefaultKey = (store: Store, key: string) =>
  store.db.transaction(async (sql) => {
    await lock(sql, 'default project');
    const known = await sql.query('SELECT FROM api_key WHERE hash = $1', [hashApiKey(key)]);
    if (known.length > 0) return (await findLiveKeys(sql, [key]))[0] !== undefined;
    const [existing] = await sql.query<{ id: string }>('SELECT id FROM project WHERE is_default');
    const project = existing ?? (await insertProject(sql, store, { name: 'default', isDefault: true }));
    await sql.query('UPDATE api_key SET revoked_at = now() WHERE from_setting AND revoked_at IS NULL');
    await insertApiKey(sql, project.id, key, store.clock.now(), { name: 'SENDWELL_API_KEY', fromSetting: true });
    return true;
  });
