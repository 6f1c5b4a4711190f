import type { Claim } from '@sendwell/core/delivery/claim';
import { type LanePull, PULL_BYTES } from '@sendwell/core/queues/admit';
import { prepared, type Sql } from '../sql.ts';
import { type Claimant, claimColumns, type LaneResult, lanesOf, NEXT_IN_LANE, TAKE_AND_START } from './claim-sql.ts';

// A lane is taken up to its first row that has a key or exceeds the bytes on offer, and not at all if its queue has
// limits. The last line puts the claims and the lanes that stopped early into one result.
const CLAIM_OPEN = prepared(
  'claim-open',
  `WITH lane AS MATERIALIZED (
    SELECT lane.*, (SELECT revision FROM project WHERE id = lane.project_id AND deleted_at IS NULL) AS project_revision,
      (SELECT paused OR ordered OR parallelism IS NOT NULL OR rate_limit IS NOT NULL
       FROM queue WHERE project_id = lane.project_id AND name = lane.queue) IS TRUE AS limited
    FROM ${lanesOf('$3')}
  ), candidate AS MATERIALIZED (
    SELECT lane.number, lane.project_revision, next.ctid AS location, next.keyed,
      next.keyed OR (next.lane_bytes > 0 AND (
        next.lane_bytes - next.bytes >= lane.bytes OR sum(next.bytes) OVER (ROWS UNBOUNDED PRECEDING) - next.bytes >= ${PULL_BYTES}
      )) AS stays
    FROM lane, LATERAL (
      SELECT ctid, bytes, sum(bytes) OVER so_far AS lane_bytes, bool_or(concurrency_key <> '') OVER so_far AS keyed
      FROM (${NEXT_IN_LANE}) AS locked WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)
    ) AS next
    WHERE NOT lane.limited AND lane.project_revision IS NOT NULL
  ), claimed AS (
    UPDATE delivery d SET ${TAKE_AND_START}
    FROM candidate c WHERE d.ctid = c.location AND NOT c.stays
    RETURNING c.number::int AS lane, ${claimColumns('c.project_revision')}
  ), stopped AS (
    SELECT number::int AS stopped_lane, keyed AS gated FROM candidate WHERE stays
    UNION SELECT number::int, true FROM lane WHERE limited
  )
  SELECT * FROM claimed FULL JOIN stopped ON false`,
);

type Row = (Claim & { lane: number; stopped_lane: null }) | { stopped_lane: number; gated: boolean };

/** Claims work that no limit or line applies to, in one statement, and reports the lanes that need `claimGated`. */
export async function claimOpen(sql: Sql, claimant: Claimant, pulls: LanePull[]): Promise<LaneResult[]> {
  const rows = await sql.query<Row>(CLAIM_OPEN, [claimant.deliverer, claimant.token, JSON.stringify(pulls)]);
  const results = pulls.map((): LaneResult => ({ claims: [], next: undefined, gated: false, parked: 0 }));
  const stopped = new Set<LaneResult>();
  for (const row of rows) {
    if (row.stopped_lane === null) {
      results[row.lane - 1]!.claims.push(row);
    } else {
      const result = results[row.stopped_lane - 1]!;
      result.gated ||= row.gated;
      stopped.add(result);
    }
  }
  pulls.forEach((pull, index) => {
    const result = results[index]!;
    const { priority, due_at } = result.claims.at(-1) ?? pull;
    if (stopped.has(result) || result.claims.length === pull.room) result.next = { priority, due_at };
  });
  return results;
}
