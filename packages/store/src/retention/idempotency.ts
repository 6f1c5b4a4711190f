import { deleteRows } from '../db/batches.ts';
import type { Database } from '../db/sql.ts';

/** An idempotency key is honoured for at least 24 hours. */
export const pruneIdempotencyRecords = (db: Database) =>
  deleteRows(db, 'idempotency_record', `created_at < now() - interval '24 hours'`);
