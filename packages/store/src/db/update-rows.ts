import type { Sql } from './sql.ts';

const forJson = (value: unknown) => (value instanceof Uint8Array ? `\\x${Buffer.from(value).toString('hex')}` : value);

/**
 * Gives each row its own values, which Prisma can do only with a statement for each. `keys` names the fields that find a
 * row, and `alsoSet` is an assignment for all. Rows that have the same fields share a statement.
 */
export async function updateRows(sql: Sql, table: string, keys: string[], rows: object[], ...alsoSet: string[]) {
  const byColumns = new Map<string, object[]>();
  for (const row of rows) {
    const columns = Object.keys(row).filter((column) => !keys.includes(column));
    const assignments = [...columns.map((column) => `${column} = given.${column}`), ...alsoSet].join(', ');
    if (!byColumns.has(assignments)) byColumns.set(assignments, []);
    byColumns
      .get(assignments)!
      .push(Object.fromEntries(Object.entries(row).map(([name, value]) => [name, forJson(value)])));
  }
  // With a plain =, the planner may read the whole table for the join.
  const isFound = keys.map((key) => `${table}.${key} = ANY (ARRAY[given.${key}])`).join(' AND ');
  for (const [assignments, values] of byColumns) {
    const given = `json_populate_recordset(NULL::${table}, $1::text::json) AS given`;
    await sql.query(`UPDATE ${table} SET ${assignments} FROM ${given} WHERE ${isFound}`, [JSON.stringify(values)]);
  }
}
