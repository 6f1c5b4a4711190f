import type { Database, Sql } from '../sql.ts';

export const BATCH = 500;

/** Deletes in bounded steps, and yields the number of rows after each. The caller sets the pace. */
export type Pruning = AsyncGenerator<number, void>;

/** Stale statistics must not turn a step into a scan of a table that has millions of rows. */
export const alongIndexes = <Result>(db: Database, work: (sql: Sql) => Promise<Result>) =>
  db.transaction(async (sql) => {
    await sql.query('SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off');
    return work(sql);
  });

export async function* untilShort(step: () => Promise<number>): Pruning {
  for (let count = BATCH; count === BATCH;) yield (count = await step());
}

/** A row that someone has locked is left for the next round, so deleting never waits and never deadlocks. */
export const deleteBatch = (table: string, where: string, returning = '1') => `
  DELETE FROM ${table} WHERE ctid = ANY (ARRAY(SELECT ctid FROM ${table} WHERE ${where} LIMIT ${BATCH} FOR UPDATE SKIP LOCKED))
  RETURNING ${returning}`;

export const deleteRows = (db: Database, table: string, where: string, values: unknown[] = []): Pruning =>
  untilShort(async () => (await alongIndexes(db, (sql) => sql.query(deleteBatch(table, where), values))).length);

/** Call it in a transaction. The attempts go in a later statement, which sees any that was recorded meanwhile. */
export async function deleteDeliveries(sql: Sql, where: string, values: unknown[]): Promise<number> {
  const deleted = await sql.query<{ id: string }>(deleteBatch('delivery', where, 'id'), values);
  if (deleted.length > 0)
    await sql.query('DELETE FROM attempt WHERE delivery_id = ANY ($1)', [deleted.map((row) => row.id)]);
  return deleted.length;
}
