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
  expires_at: Date | null;
  last_used_at: Date | null;
  revoked_at: Date | null;
}

interface KeyOptions {
  name?: string | null;
  scopes?: readonly Scope[] | null;
  expires_at?: { at: number } | null;
  fromSetting?: boolean;
}

export async function insertApiKey(
  sql: Sql,
  projectId: string,
  key: string,
  now: number,
  { name, scopes, expires_at, fromSetting = false }: KeyOptions = {},
) {
  const [row] = await sql.query<ApiKeyRow>(
    `INSERT INTO api_key (id, project_id, hash, last_four, name, from_setting, scopes, expires_at)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING *`,
    [
      newId('key', now),
      projectId,
      hashApiKey(key),
      key.slice(-4),
      name,
      fromSetting,
      scopes ?? DEFAULT_SCOPES,
      expires_at && new Date(expires_at.at),
    ],
  );
  return row!;
}

/** A key that is not revoked, with its project. It may have expired. */
export interface LiveKeyRow extends ProjectRow, Pick<ApiKeyRow, 'expires_at' | 'last_used_at'> {
  key_id: string;
  key_name: string | null;
  scopes: Scope[];
}

const liveKeyBy = (column: 'hash' | 'id') =>
  prepared(
    `live-key-by-${column}`,
    `SELECT p.id, p.name, monthly_requests, max_schedules, max_unfinished, calls_per_second, history_retention_days, p.created_at,
     k.${column} AS found_by, k.id AS key_id, k.name AS key_name, k.scopes, k.expires_at, k.last_used_at
   FROM api_key k JOIN project p ON p.id = k.project_id
   WHERE k.${column} = ANY ($1) AND k.revoked_at IS NULL AND p.deleted_at IS NULL`,
  );

const [BY_HASH, BY_ID] = [liveKeyBy('hash'), liveKeyBy('id')];

/** Gives a row for each live key, and undefined for each other, in their order. */
export async function findLiveKeys(sql: Sql, keys: string[]): Promise<(LiveKeyRow | undefined)[]> {
  const hashes = keys.map(hashApiKey);
  const rows = await sql.query<LiveKeyRow & { found_by: string }>(BY_HASH, [hashes]);
  const byHash = new Map(rows.map((row) => [row.found_by, row]));
  return hashes.map((hash) => byHash.get(hash));
}

export const findLiveKeyById = async (sql: Sql, id: string) => (await sql.query<LiveKeyRow>(BY_ID, [[id]]))[0];

// It waits for no lock, since whoever holds one is noting the same use or ending the key.
const NOTE_USE = `UPDATE api_key SET last_used_at = $2 WHERE id IN (SELECT id FROM api_key WHERE id = ANY ($1) FOR NO KEY UPDATE SKIP LOCKED)`;

export const noteKeyUse = (sql: Sql, ids: string[], now: number) => sql.query(NOTE_USE, [ids, new Date(now)]);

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
 * A key that is already known takes only `scopes`, so an old process that restarts cannot bring one back.
 * Returns whether the key works.
 */
export const ensureDefaultKey = (store: Store, key: string, scopes?: readonly Scope[]) =>
  store.db.transaction(async (sql) => {
    await lock(sql, 'default project');
    const known = await sql.query('UPDATE api_key SET scopes = coalesce($2, scopes) WHERE hash = $1 RETURNING id', [
      hashApiKey(key),
      scopes,
    ]);
    if (known.length > 0) return (await findLiveKeys(sql, [key]))[0] !== undefined;
    const [existing] = await sql.query<{ id: string }>('SELECT id FROM project WHERE is_default');
    const project = existing ?? (await insertProject(sql, store, { name: 'default', isDefault: true }));
    await sql.query('UPDATE api_key SET revoked_at = now() WHERE from_setting AND revoked_at IS NULL');
    await insertApiKey(sql, project.id, key, store.clock.now(), {
      name: 'SENDWELL_API_KEY',
      scopes,
      fromSetting: true,
    });
    return true;
  });
