import type { Claim } from '@sendwell/core/delivery/claim';
import type { Cursor } from '@sendwell/core/delivery/wakeups';
import type { FetchResult, LaneRequest, LaneResult } from '@sendwell/core/queues/fetch';
import { prepared, type Sql } from '../db/sql.ts';
import {
  BEST_FIRST,
  CLAIMED_WORK,
  CURSOR_JSON,
  OWN_COLUMNS,
  type Claimant,
  laneRequests,
  liveRevision,
  nextInLane,
  RECORD_OF_WORK,
  TAKE_AND_START,
} from './claim-sql.ts';
import { GENERATION, ofQueue } from './work-sql.ts';

// A row stays queued if it has a key or does not fit in the bytes. So does a whole lane whose queue has gained limits.
// Payloads are summed only over the heavy rows, of which there are usually none.
const FETCH_UNLIMITED = prepared(
  'fetch-unlimited',
  `WITH lane AS MATERIALIZED (
    SELECT lane.*, ${liveRevision('lane')} AS project_revision, ${ofQueue('lane', GENERATION)} AS generation
    FROM ${laneRequests('$3')}
  ), candidate AS MATERIALIZED (
    SELECT lane.number::int AS lane, lane.project_revision, lane.bytes AS lane_bytes, next.ctid AS location, next.id,
      next.priority, next.due_at, next.bytes, next.group_key <> '' IS TRUE AS keyed
    FROM lane, LATERAL (${nextInLane('lane.room')}) AS next
    WHERE lane.generation IS NULL AND lane.project_revision IS NOT NULL
  ), staying AS MATERIALIZED (
    SELECT * FROM (
      SELECT *, sum(bytes) OVER (PARTITION BY lane ${BEST_FIRST}) > lane_bytes AS is_over
      FROM candidate WHERE keyed OR bytes > 0
    ) AS weighed WHERE keyed OR is_over
  ), claimed AS (
    UPDATE work SET ${TAKE_AND_START}, group_key = NULL FROM candidate c
    WHERE work.ctid = c.location AND c.location <> ALL (ARRAY(SELECT location FROM staying))
    RETURNING c.lane, c.project_revision, ${CLAIMED_WORK}
  ), stopped AS MATERIALIZED (
    SELECT json_agg(stop) AS stopped FROM (
      (SELECT DISTINCT ON (lane) lane, keyed, bytes, ${CURSOR_JSON} AS next, NULL::float8 AS generation FROM staying
       ORDER BY lane, -priority, due_at, id)
      UNION ALL SELECT number, NULL, NULL, NULL, generation FROM lane WHERE generation IS NOT NULL
    ) AS stop
  )
  SELECT * FROM stopped LEFT JOIN LATERAL (
    SELECT w.lane, w.project_revision, ${OWN_COLUMNS} FROM claimed w, ${RECORD_OF_WORK} OFFSET 0
  ) AS claim ON true`,
);

/** Why a lane was not read to its end. */
interface Stop {
  lane: number;
  keyed: boolean | null;
  bytes: number | null;
  next: Cursor | null;
  generation: number | null;
}

/** There is one row for each claim, or a single one with a null `lane`. All carry the same `stopped`. */
type Row = Claim & { lane: number | null; stopped: Stop[] | null };

/** Claims work that no limit or group applies to. It is one statement, and takes no lock but those on its rows. */
export async function fetchUnlimited(sql: Sql, claimant: Claimant, lanes: LaneRequest[]): Promise<FetchResult<Claim>> {
  const rows = await sql.query<Row>(FETCH_UNLIMITED, [claimant.deliverer, claimant.token, JSON.stringify(lanes)]);
  const stops = new Map(rows[0]!.stopped?.map((stop) => [stop.lane - 1, stop]));
  const claims = lanes.map((): Claim[] => []);
  for (const row of rows) {
    if (row.lane === null) continue;
    // What a lane's claims share costs less to fill in here than to send with each.
    // Object.assign would turn so wide a row into a hash table, four times the size and slow to read.
    const lane = lanes[row.lane - 1]!;
    row.project_id = lane.project_id;
    row.queue = lane.queue;
    row.origin = lane.origin;
    row.claim_token = claimant.token;
    row.is_limited = row.group_key = row.cancel_reason = null;
    claims[row.lane - 1]!.push(row);
  }

  const results = lanes.map((lane, index): LaneResult<Claim> => {
    const [own, stop] = [claims[index]!, stops.get(index)];
    const { priority, due_at, id } = stop?.next ?? own.at(-1) ?? lane;
    return {
      claims: own,
      next: stop || own.length === lane.room ? { priority, due_at, id } : undefined,
      keyed: stop?.keyed ?? undefined,
      needsBytes: stop?.bytes ?? 0,
    };
  });
  const queues = [...stops].flatMap(([index, { generation }]) =>
    generation === null ? [] : { project_id: lanes[index]!.project_id, queue: lanes[index]!.queue, generation },
  );
  return { lanes: results, queues };
}
