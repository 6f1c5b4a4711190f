import { Database } from '../db/sql.ts';

// Each of the engine's statements has one right plan: a walk along its own index. Statistics mislead here,
// since the table may be empty when a statement is prepared and hold a million queued rows a minute later.
const FIXED_PLANS = `
  SET plan_cache_mode = force_generic_plan; SET enable_bitmapscan = off; SET enable_sort = off;
  SET enable_incremental_sort = off; SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_memoize = off;
  SET max_parallel_workers_per_gather = 0;`;

/** A pool for the statements in this folder, and for no others. */
export const openEngineDatabase = (url: string, size: number) => new Database(url, { size, session: FIXED_PLANS });
