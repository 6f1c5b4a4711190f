import type { Sql } from './sql.ts';

/** Every name is quoted, ready to stand in a statement. */
export interface Table {
  name: string;
  /** The column that holds the id of what a row belongs to, and is sealed for: its project or, for an attempt, its delivery. */
  owner: string | undefined;
  primaryKey: { name: string; type: string }[];
  /** Bytes are stored only sealed, so these are all the bytea columns. */
  sealed: string[];
}

const OWNER_COLUMNS: Record<string, string> = { project: 'id', idempotency_record: 'owner', attempt: 'delivery_id' };

const TABLES = `
  SELECT quote_ident(c.relname) AS name,
    bool_or(a.attname = 'project_id') AS has_project_id,
    coalesce(json_agg(json_build_object('name', quote_ident(a.attname), 'type', format_type(a.atttypid, a.atttypmod))
      ORDER BY array_position(k.conkey, a.attnum)) FILTER (WHERE a.attnum = ANY (k.conkey)), '[]') AS "primaryKey",
    coalesce(json_agg(quote_ident(a.attname)) FILTER (WHERE a.atttypid = 'bytea'::regtype), '[]') AS sealed
  FROM pg_class c
  JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
  LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
  WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'record'::regclass)
  GROUP BY c.relname ORDER BY c.relname`;

/** Reads the tables from Postgres's catalogue, so that work on all of them cannot miss one that is added later. */
export async function readTables(sql: Sql): Promise<Table[]> {
  const rows = await sql.query<Omit<Table, 'owner'> & { has_project_id: boolean }>(TABLES);
  return rows.map(({ has_project_id, ...table }) => ({
    ...table,
    owner: has_project_id ? 'project_id' : OWNER_COLUMNS[table.name],
  }));
}
