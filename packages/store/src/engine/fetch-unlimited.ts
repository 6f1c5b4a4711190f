import type { Claim } from '@sendwell/core/delivery/claim';
import { FETCH_BYTES, type FetchResult, type LaneRequest, type LaneResult } from '@sendwell/core/queues/fetch';
import { prepared, type Sql } from '../sql.ts';
import {
  CLAIM_COLUMNS,
  type Claimant,
  laneRequests,
  liveRevision,
  nextInLane,
  RECORD_OF_WORK,
  TAKE_AND_START,
} from './claim-sql.ts';
import { GENERATION, ofQueue } from './work-sql.ts';

// A lane is claimed up to its first row that has a key or does not fit in the bytes, and not at all if its queue has
// gained limits. The last line puts the claims and the lanes that stopped early into one result.
const FETCH_UNLIMITED = prepared(
  'fetch-unlimited',
  `WITH lane AS MATERIALIZED (
    SELECT lane.*, ${liveRevision('lane')} AS project_revision, ${ofQueue('lane', GENERATION)} AS generation
    FROM ${laneRequests('$3')}
  ), candidate AS MATERIALIZED (
    SELECT lane.number, lane.project_revision, next.ctid AS location, next.keyed, next.keyed OR (next.lane_bytes > 0 AND (
      next.lane_bytes - next.bytes >= lane.bytes OR sum(next.bytes) OVER (ROWS UNBOUNDED PRECEDING) - next.bytes >= ${FETCH_BYTES}
    )) AS stays
    FROM lane, LATERAL (
      SELECT ctid, bytes, sum(bytes) OVER so_far AS lane_bytes, bool_or(group_key <> '' IS TRUE) OVER so_far AS keyed
      FROM (${nextInLane('lane.room')}) AS locked WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)
    ) AS next
    WHERE lane.generation IS NULL AND lane.project_revision IS NOT NULL
  ), claimed AS (
    UPDATE work SET ${TAKE_AND_START}, group_key = NULL FROM candidate c WHERE work.ctid = c.location AND NOT c.stays
    RETURNING work.*, c.number::int AS lane, c.project_revision
  ), stopped AS (
    SELECT json_agg(stop) AS stopped FROM (
      SELECT number AS lane, bool_or(keyed) AS keyed, NULL::float8 AS generation FROM candidate WHERE stays GROUP BY number
      UNION ALL SELECT number, NULL, generation FROM lane WHERE generation IS NOT NULL
    ) AS stop HAVING count(*) > 0
  )
  SELECT * FROM (SELECT w.lane, w.project_revision, ${CLAIM_COLUMNS} FROM claimed w, ${RECORD_OF_WORK}) AS claim
  FULL JOIN stopped ON false`,
);

interface Stop {
  lane: number;
  keyed: boolean | null;
  generation: number | null;
}

type Row = (Claim & { lane: number; stopped: null }) | { stopped: Stop[] };

/** Claims work that no limit or group applies to. It is one statement, and takes no lock but those on its rows. */
export async function fetchUnlimited(sql: Sql, claimant: Claimant, lanes: LaneRequest[]): Promise<FetchResult<Claim>> {
  const rows = await sql.query<Row>(FETCH_UNLIMITED, [claimant.deliverer, claimant.token, JSON.stringify(lanes)]);
  const claims = lanes.map((): Claim[] => []);
  const stops = new Map<number, Stop>();
  for (const row of rows) {
    if (row.stopped) for (const stop of row.stopped) stops.set(stop.lane - 1, stop);
    else claims[row.lane - 1]!.push(row);
  }

  const results = lanes.map((lane, index): LaneResult<Claim> => {
    const [own, stop] = [claims[index]!, stops.get(index)];
    const { priority, due_at, id } = own.at(-1) ?? lane;
    return {
      claims: own,
      next: stop || own.length === lane.room ? { priority, due_at, id } : undefined,
      keyed: stop?.keyed ?? undefined,
      needsBytes: stop?.keyed === false,
    };
  });
  const queues = [...stops].flatMap(([index, { generation }]) =>
    generation === null ? [] : { project_id: lanes[index]!.project_id, queue: lanes[index]!.queue, generation },
  );
  return { lanes: results, queues };
}
