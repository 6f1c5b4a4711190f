import { type Database, lock, type Sql } from '@sendwell/store/sql';
import type { Endpoint, Message } from '../protocol/message.ts';

export interface Group {
  name: string;
  endpoints: Endpoint[];
  created_at: Date;
  updated_at: Date;
}

/** All of a project's URL groups, or those that are named. */
export const findGroups = (sql: Sql, projectId: string, names?: string[]) =>
  sql.query<Group>(
    'SELECT * FROM qstash_group WHERE project_id = $1 AND ($2::text[] IS NULL OR name = ANY ($2)) ORDER BY name',
    [projectId, names],
  );

/** The endpoints of each existing group that these messages go to. */
export async function groupsFor(sql: Sql, projectId: string, messages: Message[]): Promise<Map<string, Endpoint[]>> {
  const names = messages.filter((message) => message.toGroup).map((message) => message.destination);
  const groups = names.length > 0 ? await findGroups(sql, projectId, names) : [];
  return new Map(groups.map((group) => [group.name, group.endpoints]));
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
    const [group] = await findGroups(sql, projectId, [name]);
    const endpoints = change(group?.endpoints ?? []);
    if (endpoints.length > 0) await sql.query(SAVE, [projectId, name, JSON.stringify(endpoints)]);
    else await sql.query('DELETE FROM qstash_group WHERE project_id = $1 AND name = $2', [projectId, name]);
    return group !== undefined;
  });
