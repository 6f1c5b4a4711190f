import { rateAllowance, rateOpensAt, type RateState, spendRate, UNUSED_RATE } from '@sendwell/core/queues/rate';
import { prepared, type Sql, toMs } from '../sql.ts';

const READ_LIMITS = prepared(
  'read-limits',
  `SELECT name, paused, ordered, rate_limit, rate_period_ms, rate_state, ${toMs('clock_timestamp()')} AS now,
    CASE WHEN parallelism IS NOT NULL AND NOT paused THEN parallelism - (
      SELECT count(*) FROM delivery WHERE status = 'delivering' AND project_id = $1 AND delivery.queue = q.name
    ) END AS vacancies
  FROM queue q
  WHERE project_id = $1 AND name = ANY ($2) AND (paused OR ordered OR parallelism IS NOT NULL OR rate_limit IS NOT NULL)`,
);

const SAVE_RATE = prepared('save-rate', 'UPDATE queue SET rate_state = $3 WHERE project_id = $1 AND name = $2');

export interface QueueLimits {
  name: string;
  paused: boolean;
  ordered: boolean;
  rate_limit: number | null;
  rate_period_ms: number | null;
  rate_state: RateState | null;
  vacancies: number | null;
  now: number;
}

/** Those of these queues that have limits. Call it under the project's gate lock. */
export const readLimits = (sql: Sql, projectId: string, names: string[]) =>
  sql.query<QueueLimits>(READ_LIMITS, [projectId, names]);

const rateOf = (queue: QueueLimits) =>
  queue.rate_limit === null ? undefined : { limit: queue.rate_limit, periodMs: queue.rate_period_ms! };

export function allowanceOf(queue: QueueLimits): number {
  const rate = rateOf(queue);
  const byRate = rate ? rateAllowance(rate, queue.rate_state ?? UNUSED_RATE, queue.now) : Infinity;
  return queue.paused ? 0 : Math.max(0, Math.min(byRate, queue.vacancies ?? Infinity));
}

/** A queue that can start nothing more for now. Without `forMs`, only a finished attempt or a new setting opens it. */
export interface ClosedQueue {
  name: string;
  forMs?: number;
}

/** Counts starts against the queue's limits, and tells whether that closes it. */
export async function spendAllowance(
  sql: Sql,
  projectId: string,
  queue: QueueLimits,
  started: number,
): Promise<ClosedQueue | undefined> {
  const rate = rateOf(queue);
  let state = queue.rate_state ?? UNUSED_RATE;
  if (rate && started > 0) {
    state = spendRate(rate, state, started, queue.now);
    await sql.query(SAVE_RATE, [projectId, queue.name, JSON.stringify(state)]);
  }
  if (started < allowanceOf(queue)) return undefined;
  const isFull = queue.paused || started >= (queue.vacancies ?? Infinity);
  return { name: queue.name, forMs: rate && !isFull ? rateOpensAt(rate, state, queue.now) - queue.now : undefined };
}
