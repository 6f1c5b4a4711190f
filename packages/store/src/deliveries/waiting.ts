import { type Delivery, isFinished } from '@sendwell/core/delivery/model';
import type { WaitingFacts } from '@sendwell/core/delivery/waiting';
import { prepared, type Sql } from '../db/sql.ts';
import { isGroupBusy } from '../engine/groups.ts';
import { IS_LIVE } from '../engine/heartbeat.ts';

const WAITING_FACTS = prepared(
  'waiting-facts',
  `
  SELECT q.paused, q.rate_limit, q.rate_period_ms,
    q.parallelism <= (SELECT count(*) FROM work WHERE is_limited AND project_id = $1 AND queue = $2) AS is_full,
    (SELECT to_json(log) FROM rate_log log WHERE project_id = $1 AND queue = $2) AS log,
    (SELECT until FROM lane_pause WHERE project_id = $1 AND queue = $2 AND origin = $3) AS lane_paused_until,
    (SELECT held_since FROM destination WHERE project_id = $1 AND origin = $3) AS held_since,
    (SELECT token_error IS NOT NULL FROM endpoint WHERE id = $5) AS lacks_token,
    ${isGroupBusy('given')} AS is_group_busy, EXISTS (SELECT FROM deliverer WHERE ${IS_LIVE}) AS has_deliverer
  FROM (SELECT $1::text AS project_id, $2::text AS queue, $4::text AS group_key) AS given
  LEFT JOIN queue q ON q.project_id = $1 AND q.name = $2`,
);

/** Whatever may be holding a delivery back. Undefined unless it is waiting. */
export async function readWaitingFacts(sql: Sql, row: Delivery): Promise<WaitingFacts | undefined> {
  if (row.status === 'delivering' || isFinished(row.status)) return undefined;
  return (
    await sql.query<WaitingFacts>(WAITING_FACTS, [
      row.project_id,
      row.queue,
      row.origin,
      row.group_key,
      row.endpoint_id,
    ])
  )[0];
}
