import type { Database } from './sql.ts';

export const BATCH = 500;

/** Deletes in bounded steps, and yields the number of rows after each. The caller sets the pace. */
export type Pruning = AsyncGenerator<number, void>;

export async function* untilShort(step: () => Promise<number>): Pruning {
  for (let count = BATCH; count >= BATCH;) yield (count = await step());
}

/**
 * A row that someone has locked is left for the next round, so deleting never waits and never deadlocks. A ctid names a row in
 * each partition, so the condition is checked again.
 */
export const deleteBatch = (table: string, where: string, returning = '1') => `
  DELETE FROM ${table} WHERE ctid = ANY (ARRAY(SELECT ctid FROM ${table} WHERE ${where} LIMIT ${BATCH} FOR UPDATE SKIP LOCKED))
    AND (${where}) IS TRUE RETURNING ${returning}`;

export const deleteRows = (db: Database, table: string, where: string, values: unknown[] = []): Pruning =>
  untilShort(async () => (await db.query(deleteBatch(table, where), values)).length);

/** Deletes the rest of the deliveries whose rows of `work` or `outcome` the statement `ended` deletes. */
export const deleteDeliveries = (ended: string) => `
  WITH ended AS (${ended}), records AS (
    DELETE FROM record USING ended WHERE record.id = ANY (ARRAY[ended.id]) AND record.partition = ended.partition
  ), attempts AS (
    DELETE FROM attempt USING ended WHERE delivery_id = ANY (ARRAY[ended.id]) AND attempt.partition = ended.partition
  ) SELECT FROM ended`;
