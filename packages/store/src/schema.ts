import { SettingError } from '@sendwell/core/settings';
import pg from 'pg';

/** Postgres would silently cut a longer name. */
const SCHEMA_NAME = /^[\w-]{1,63}$/;

const parameter = (url: string, name: string) => new URLSearchParams(/\?([^#]*)/.exec(url)?.[1]).get(name) || undefined;

/** The schema that the URL names with `schema=`, as Prisma's URLs do. */
export function namedSchema(url: string): string | undefined {
  const name = parameter(url, 'schema');
  if (name === undefined || SCHEMA_NAME.test(name)) return name;
  throw new SettingError('DATABASE_URL: schema must be one name of at most 63 letters, digits, "_" and "-"');
}

/**
 * Makes the installation's schema the only one on the session's search path, so that an unqualified name can never
 * reach another application's table. Returns its name, or null if the path has no schema that this role may use.
 */
export async function enterSchema(client: pg.ClientBase, url: string): Promise<string | null> {
  const named = namedSchema(url);
  const path = named ? pg.escapeIdentifier(named) : parameter(url, 'search_path');
  if (path) await client.query(`SELECT set_config('search_path', $1, false)`, [path]);
  const { rows } = await client.query<{ name: string }>(
    `SELECT name, set_config('search_path', quote_ident(name), false) FROM current_schema() AS name WHERE name IS NOT NULL`,
  );
  return rows[0]?.name ?? null;
}

/** The advisory lock for a name, as SQL. Locks belong to the whole database, so the schema keeps installations apart. */
export const lockKey = (nameExpression: string) =>
  `hashtextextended(${nameExpression}, hashtextextended(current_schema(), 0))`;
