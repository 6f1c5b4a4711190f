import { SettingError } from '@sendwell/core/settings';
import pg from 'pg';
import { urlParameter } from './connection.ts';

/** Postgres would silently cut a longer name. */
const SCHEMA_NAME = /^[\w-]{1,63}$/;

/** The schema that the URL names with `schema=`, as Prisma's URLs do. */
export function namedSchema(url: string): string | undefined {
  const name = urlParameter(url, 'schema');
  if (name === undefined || SCHEMA_NAME.test(name)) return name;
  throw new SettingError(`In a database's URL, schema must be one name of at most 63 letters, digits, "_" and "-"`);
}

/** The search path that the URL asks for, with `schema=` or `search_path=`. */
export function namedSearchPath(url: string): string | undefined {
  const named = namedSchema(url);
  return named ? pg.escapeIdentifier(named) : urlParameter(url, 'search_path');
}

/**
 * Makes the installation's schema the only one on the session's search path, so that an unqualified name can never
 * reach another application's table. Returns its name, or null if the path has no schema that this role may use.
 */
export async function enterSchema(client: pg.ClientBase, url: string): Promise<string | null> {
  const path = namedSearchPath(url);
  if (path) await client.query(`SELECT set_config('search_path', $1, false)`, [path]);
  const { rows } = await client.query<{ name: string }>(
    `SELECT name, set_config('search_path', quote_ident(name), false) FROM current_schema() AS name WHERE name IS NOT NULL`,
  );
  return rows[0]?.name ?? null;
}

/** The advisory lock for a name, as SQL. Locks belong to the whole database, so the schema keeps installations apart. */
export const lockKey = (nameExpression: string) =>
  `hashtextextended(${nameExpression}, hashtextextended(current_schema(), 0))`;
