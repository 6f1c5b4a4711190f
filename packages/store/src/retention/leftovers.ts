import type { Database } from '../sql.ts';
import { deleteRows, type Pruning } from './batches.ts';

/** By table, the rows that have served their purpose. */
const SPENT = {
  receipt: `created_at < now() - interval '24 hours'`,
  // Rescue does not need the row: a deliverer without one counts as dead.
  deliverer: `heartbeat_at < now() - interval '1 hour'`,
};

export async function* pruneLeftovers(db: Database): Pruning {
  for (const [table, where] of Object.entries(SPENT)) yield* deleteRows(db, table, where);
}
