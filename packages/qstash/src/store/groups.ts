import { MAX_BATCH_REQUESTS } from '@sendwell/core/requests/input';
import { type Database, lock, type Sql } from '@sendwell/store/db/sql';
import type { Store } from '@sendwell/store/db/store';
import { fanOutTooLarge } from '../protocol/deliveries.ts';
import type { Endpoint, Message } from '../protocol/message.ts';

export interface Group {
  name: string;
  endpoints: Endpoint[];
  /** Its default headers, sealed. */
  headers: Buffer | null;
  created_at: Date;
  updated_at: Date;
}

const GROUPS_PER_READ = 20;

export async function findGroup(sql: Sql, projectId: string, name: string): Promise<Group | undefined> {
  return (
    await sql.query<Group>('SELECT * FROM qstash_group WHERE project_id = $1 AND name = $2', [projectId, name])
  )[0];
}

/** The next few of a project's URL groups, by name. */
export const groupsAfter = (sql: Sql, projectId: string, name: string) =>
  sql.query<Group>(
    `SELECT * FROM qstash_group WHERE project_id = $1 AND name > $2 ORDER BY name LIMIT ${GROUPS_PER_READ}`,
    [projectId, name],
  );

// Endpoints that are too many for one call are not read.
const ENDPOINTS = `
  SELECT name, CASE WHEN sum(jsonb_array_length(endpoints)) OVER () <= ${MAX_BATCH_REQUESTS} THEN endpoints END AS endpoints
  FROM qstash_group WHERE project_id = $1 AND name = ANY ($2)`;

/** The endpoints of each existing group that these messages go to. */
export async function groupsFor(sql: Sql, projectId: string, messages: Message[]): Promise<Map<string, Endpoint[]>> {
  const names = messages.filter((message) => message.toGroup).map((message) => message.destination);
  const groups =
    names.length > 0 ? await sql.query<Pick<Group, 'name' | 'endpoints'>>(ENDPOINTS, [projectId, names]) : [];
  if (groups.some((group) => !group.endpoints)) throw fanOutTooLarge();
  return new Map(groups.map((group) => [group.name, group.endpoints]));
}

/** The default headers of those of these groups that have any. */
export async function defaultsOfGroups({ db, keyring }: Store, projectId: string, names: string[]) {
  const statement =
    'SELECT name, headers FROM qstash_group WHERE project_id = $1 AND name = ANY ($2) AND headers IS NOT NULL';
  const rows = names.length > 0 ? await db.query<Pick<Group, 'name' | 'headers'>>(statement, [projectId, names]) : [];
  const open = (sealed: Buffer) => JSON.parse(keyring.openText(sealed, projectId)) as Record<string, string>;
  return new Map(rows.map(({ name, headers }) => [name, open(headers!)]));
}

const SAVE = `
  INSERT INTO qstash_group (project_id, name, endpoints) VALUES ($1, $2, $3)
  ON CONFLICT (project_id, name) DO UPDATE SET endpoints = excluded.endpoints, updated_at = statement_timestamp()`;

/** A group begins with its first endpoint and ends with its last. Resolves to whether it existed before. */
export const changeGroup = (
  db: Database,
  projectId: string,
  name: string,
  change: (endpoints: Endpoint[]) => Endpoint[],
) =>
  db.transaction(async (sql) => {
    await lock(sql, `qstash group ${projectId} ${name}`);
    const group = await findGroup(sql, projectId, name);
    const endpoints = change(group?.endpoints ?? []);
    if (endpoints.length > 0) await sql.query(SAVE, [projectId, name, JSON.stringify(endpoints)]);
    else await sql.query('DELETE FROM qstash_group WHERE project_id = $1 AND name = $2', [projectId, name]);
    return group !== undefined;
  });
