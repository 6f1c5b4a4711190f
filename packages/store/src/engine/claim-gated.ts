import type { Claim } from '@sendwell/core/delivery/claim';
import { comparePositions, laneKey, type Line, type Wakeups } from '@sendwell/core/delivery/wakeups';
import { type Admission, admit, type Candidate, type LanePull } from '@sendwell/core/queues/admit';
import { type Database, lock, prepared, type Sql, toMs } from '../sql.ts';
import { type Claimant, claimColumns, type LaneResult, lanesOf, NEXT_IN_LANE, TAKE_AND_START } from './claim-sql.ts';
import { frontOf, isBusy, releaseLines } from './lines.ts';
import { allowanceOf, type ClosedQueue, readLimits, spendAllowance } from './queue-limits.ts';

const CANDIDATES = prepared(
  'gated-candidates',
  `WITH line AS MATERIALIZED (
    SELECT lane.number, lane.project_id, lane.queue, lane.ordered, next.id, next.priority, next.due_at, next.concurrency_key, next.bytes
    FROM ${lanesOf('$1')}, LATERAL (${NEXT_IN_LANE}) AS next
    WHERE (SELECT deleted_at IS NULL FROM project WHERE id = lane.project_id)
  )
  SELECT number::int - 1 AS lane, id, priority, ${toMs('due_at')} AS due_at, concurrency_key, bytes,
    CASE WHEN concurrency_key = '' AND NOT ordered THEN true WHEN ${isBusy('line')} THEN false ELSE id = ${frontOf('line')} END AS has_turn
  FROM line`,
);

const CLAIM_AND_PARK = prepared(
  'claim-and-park',
  `WITH parked AS (UPDATE delivery SET status = 'blocked' WHERE id = ANY ($4))
  UPDATE delivery d SET ${TAKE_AND_START} WHERE d.id = ANY ($3) RETURNING ${claimColumns()}`,
);

export const lockGate = (sql: Sql, projectId: string) => lock(sql, `gate ${projectId}`);

export interface GatedPull {
  projectId: string;
  lanes: LanePull[];
  /** Lines whose front may have changed. They are released first, so that a key changes hands in one transaction. */
  lines: Line[];
}

export interface GatedResult {
  lanes: LaneResult[];
  closed: ClosedQueue[];
  /** The ordered ones among the lanes' queues. */
  ordered: string[];
  wakeups: Wakeups;
}

/** Moves each lane's position back to any front that was just released in it, and keeps the places of other lanes. */
async function release(
  sql: Sql,
  { projectId, lanes, lines }: GatedPull,
): Promise<{ lanes: LanePull[]; wakeups: Wakeups }> {
  if (lines.length === 0) return { lanes, wakeups: {} };
  const released = await releaseLines(sql, projectId, lines);
  const places = new Map(released.places.map((place) => [laneKey(place), place]));
  const moved = lanes.map((lane) => {
    const place = places.get(laneKey(lane));
    places.delete(laneKey(lane));
    return place && comparePositions(place, lane) < 0
      ? { ...lane, priority: place.priority, due_at: place.due_at }
      : lane;
  });
  return { lanes: moved, wakeups: { places: [...places.values()], lines: released.lines } };
}

const idsOf = (candidates: Candidate[]) => candidates.map((candidate) => candidate.id);

async function claimAndPark(sql: Sql, claimant: Claimant, { claim, park }: Admission): Promise<Map<string, Claim>> {
  if (claim.length + park.length === 0) return new Map();
  const claims = await sql.query<Claim>(CLAIM_AND_PARK, [
    claimant.deliverer,
    claimant.token,
    idsOf(claim),
    idsOf(park),
  ]);
  return new Map(claims.map((each) => [each.id, each]));
}

/** `look` is the lane's pull as it was put to Postgres, and the candidates and their admission are those of all lanes. */
function laneResult(
  look: LanePull & { limited: boolean },
  index: number,
  { candidates, admission, claims }: { candidates: Candidate[]; admission: Admission; claims: Map<string, Claim> },
): LaneResult {
  const ofLane = (all: Candidate[]) => all.filter((candidate) => candidate.lane === index);
  const seen = ofLane(candidates);
  const mayHoldMore = seen.length === look.room;
  const next = admission.left.get(index) ?? (mayHoldMore ? (seen.at(-1) ?? look) : undefined);
  return {
    claims: ofLane(admission.claim).map((candidate) => claims.get(candidate.id)!),
    next: next && { priority: next.priority, due_at: next.due_at },
    gated: look.limited || seen.length === 0 || seen.some((candidate) => candidate.concurrency_key !== ''),
    parked: ofLane(admission.park).length,
  };
}

/**
 * Claims work that a queue's limits or a line apply to. One lock for the project, taken before anything is read,
 * puts all such claims and releases in sequence across deliverers.
 */
export const claimGated = (db: Database, claimant: Claimant, pull: GatedPull) =>
  db.transaction(async (sql): Promise<GatedResult> => {
    await lockGate(sql, pull.projectId);
    const { lanes, wakeups } = await release(sql, pull);
    if (lanes.length === 0) return { lanes: [], closed: [], ordered: [], wakeups };

    const queues = await readLimits(sql, pull.projectId, [...new Set(lanes.map((lane) => lane.queue))]);
    const allowances = new Map(queues.map((queue) => [queue.name, allowanceOf(queue)]));
    const ordered = queues.filter((queue) => queue.ordered).map((queue) => queue.name);
    const looks = lanes.map((lane) => {
      const room = Math.min(lane.room, allowances.get(lane.queue) ?? Infinity);
      const limits = { limited: allowances.has(lane.queue), ordered: ordered.includes(lane.queue) };
      return { ...lane, ...limits, room: room && room + lane.lookahead };
    });
    const hasRoom = looks.some((look) => look.room > 0);
    const candidates = hasRoom ? await sql.query<Candidate>(CANDIDATES, [JSON.stringify(looks)]) : [];
    const admission = admit(lanes, candidates, allowances);
    const claims = await claimAndPark(sql, claimant, admission);

    const closed: ClosedQueue[] = [];
    for (const queue of queues) {
      const started = admission.claim.filter((candidate) => lanes[candidate.lane]!.queue === queue.name).length;
      const closure = await spendAllowance(sql, pull.projectId, queue, started);
      if (closure) closed.push(closure);
    }
    const results = looks.map((look, index) => laneResult(look, index, { candidates, admission, claims }));
    return { lanes: results, closed, ordered, wakeups };
  });
