import type { Claim } from '@sendwell/core/delivery/claim';
import type { Cursor, Group } from '@sendwell/core/delivery/wakeups';
import type { FetchResult, LaneResult, QueueLimits, QueueRequest } from '@sendwell/core/queues/fetch';
import { type Database, prepared, type Query, toMs } from '../db/sql.ts';
import {
  BEST_FIRST,
  CLAIM_COLUMNS,
  CURSOR_JSON,
  type Claimant,
  laneRequests,
  liveRevision,
  nextInLane,
  RECORD_OF_WORK,
  TAKE_AND_START,
} from './claim-sql.ts';
import { groupHead, isGroupBusy, lockLimits } from './groups.ts';
import { GENERATION } from './work-sql.ts';

/** Each queue's limits, and how many attempts they allow now. A grant counts only if nothing has changed since it was made. */
const QUEUES = `
  SELECT *, CASE WHEN paused OR project_revision IS NULL THEN 0 ELSE greatest(0, least(vacancies, by_rate, 1000000)) END AS allowance
  FROM (
    SELECT wanted.*, ${liveRevision('wanted')} AS project_revision, q.generation, q.paused IS TRUE AS paused,
      q.ordered IS TRUE AS ordered, q.rate_limit, q.rate_period_ms, log.state, log.last_count, log.last_at,
      CASE WHEN q.parallelism IS NOT NULL THEN q.parallelism - (
        SELECT count(*) FROM work WHERE is_limited AND project_id = wanted.project_id AND queue = wanted.queue
      ) END AS vacancies,
      CASE WHEN q.rate_limit IS NULL THEN NULL
        WHEN (granted.generation, granted.last_at) IS NOT DISTINCT FROM (q.generation, log.last_at) THEN granted.allowance
        ELSE 0 END AS by_rate
    FROM json_to_recordset($3) AS wanted(project_id text, queue text, "grant" json, lanes json, first_lane int)
    LEFT JOIN LATERAL (
      SELECT *, ${GENERATION} AS generation FROM queue WHERE project_id = wanted.project_id AND name = wanted.queue LIMIT 1
    ) AS q ON true
    LEFT JOIN LATERAL (
      SELECT * FROM rate_log WHERE q.rate_limit IS NOT NULL AND project_id = wanted.project_id AND queue = wanted.queue LIMIT 1
    ) AS log ON true
    LEFT JOIN LATERAL json_to_record(wanted."grant") AS granted(generation float8, last_at float8, allowance int) ON true
    OFFSET 0
  ) AS found`;

/** One row more than may be claimed is read, so that the dispatcher learns exactly where each lane goes on. */
const LANES = `
  SELECT lane.project_id, lane.queue, lane.origin, lane.priority, lane.due_at, lane.id, lane.room, lane.bytes, lane."only",
    (q.first_lane + lane.number - 1)::int AS number, least(lane.room, q.allowance) + lane.lookahead + 1 AS scan_limit,
    q.ordered, q.vacancies, q.allowance, q.project_revision, q.first_lane,
    CASE WHEN q.rate_limit IS NOT NULL THEN (
      SELECT ${toMs('until - greatest(since, statement_timestamp())')} FROM lane_pause
      WHERE project_id = lane.project_id AND queue = lane.queue AND origin = lane.origin AND until > statement_timestamp()
    ) END AS paused_for_ms
  FROM queue_state q, LATERAL ${laneRequests('q.lanes')} WHERE q.project_revision IS NOT NULL`;

// Not EXISTS, which the planner may answer by reading all that waits.
const anyBeside = (rows: string, column: string, order: string) =>
  ['<', '>']
    .map(
      (
        side,
      ) => `(SELECT true FROM work WHERE project_id = member.project_id AND ${rows} AND ${column} ${side} member.${column}
        ORDER BY ${order} LIMIT 1) IS TRUE`,
    )
    .join(' OR ');

/** Whether work in another lane may want the same key, or the same vacancy. */
const HAS_RIVAL = `
  member.group_key <> '' AND (${anyBeside(`status IN ('queued', 'blocked') AND group_key = member.group_key`, 'queue', 'project_id, group_key, queue, -priority')})
  OR member.vacancies IS NOT NULL AND (${anyBeside(`status = 'queued' AND queue = member.queue`, 'origin', 'project_id, queue, origin')})`;

// A keyless row that was accepted just as its queue became ordered has no group yet. It is blocked, which gives it one.
const CANDIDATES = `
  SELECT member.*, head.status = 'blocked' AND NOT busy OR is_new AS is_stalled,
    group_key IS NULL OR (NOT busy AND member.id = head.id) IS TRUE AS is_free,
    CASE WHEN $4 AND NOT busy THEN (${HAS_RIVAL}) IS TRUE ELSE false END AS gives_way
  FROM (
    SELECT lane.number AS lane, lane.first_lane, lane.project_id, lane.queue, lane.origin, lane.ordered, lane.vacancies, lane.allowance, lane.room,
      lane.bytes AS lane_bytes, lane.project_revision, next.ctid AS location, next.id, next.priority, next.due_at, next.bytes,
      next.number = lane.scan_limit AS is_last, lane.ordered AND next.group_key IS NULL AS is_new,
      CASE WHEN lane.ordered THEN coalesce(next.group_key, '') ELSE nullif(next.group_key, '') END AS group_key
    FROM lane, LATERAL (SELECT *, row_number() OVER () AS number FROM (${nextInLane('lane.scan_limit')}) AS locked) AS next
    WHERE lane.allowance > 0 AND lane.paused_for_ms IS NULL OFFSET 0
  ) AS member
  CROSS JOIN LATERAL (SELECT member.group_key IS NOT NULL AND ${isGroupBusy('member')} AS busy OFFSET 0) AS state
  LEFT JOIN LATERAL (SELECT * FROM ${groupHead('member')} AS head WHERE member.group_key IS NOT NULL AND NOT busy) AS head ON true`;

/** Narrows the free rows down in three steps: one for each key, then to each lane's room, and then to each queue's allowance. */
const DECIDED = `
  SELECT *, CASE WHEN NOT is_free THEN 'block'
    WHEN fits_lane AND count(*) FILTER (WHERE fits_lane) OVER (PARTITION BY first_lane ${BEST_FIRST}) <= allowance THEN 'claim' END AS action
  FROM (
    SELECT *, wins_key AND count(*) FILTER (WHERE wins_key) OVER in_lane <= room
      AND (bytes = 0 OR sum(bytes) FILTER (WHERE wins_key) OVER in_lane <= lane_bytes) AS fits_lane
    FROM (
      SELECT *, is_free AND NOT gives_way AND (coalesce(group_key, '') = ''
        OR count(*) FILTER (WHERE is_free) OVER (PARTITION BY project_id, group_key ${BEST_FIRST}) = 1) AS wins_key
      FROM candidate
    ) AS by_key WINDOW in_lane AS (PARTITION BY lane ${BEST_FIRST})
  ) AS by_lane`;

/** A lane goes on at its first row that stays queued, or else at the last that it read. */
const LANE_REPORTS = `
  SELECT DISTINCT ON (lane) lane, count(*) FILTER (WHERE action = 'block') OVER whole AS blocked,
    bool_or(group_key <> '' IS TRUE) OVER whole AS keyed, CASE WHEN action IS NULL THEN bytes ELSE 0 END AS "needsBytes",
    CASE WHEN action IS NULL OR is_last THEN ${CURSOR_JSON} END AS next
  FROM decided WINDOW whole AS (PARTITION BY lane)
  ORDER BY lane, action IS NULL DESC, action IS NOT NULL AND is_last DESC, -priority, decided.due_at, id`;

const FETCH_LIMITED = prepared(
  'fetch-limited',
  `WITH queue_state AS MATERIALIZED (${QUEUES}
  ), lane AS MATERIALIZED (${LANES}
  ), candidate AS MATERIALIZED (${CANDIDATES}
  ), decided AS MATERIALIZED (${DECIDED}
  ), blocked AS (
    UPDATE work SET status = 'blocked', group_key = d.group_key FROM decided d WHERE work.ctid = d.location AND d.action = 'block'
  ), claimed AS (
    UPDATE work SET ${TAKE_AND_START}, is_limited = true, group_key = d.group_key
    FROM decided d WHERE work.ctid = d.location AND d.action = 'claim'
    RETURNING work.ctid, work.*, d.lane, d.first_lane, d.project_revision
  ), spent AS (
    INSERT INTO rate_log
    SELECT min(project_id), min(queue), min(state)::jsonb, count(*) FILTER (WHERE state IS NULL), (SELECT ${toMs('clock_timestamp()')})
    FROM (
      SELECT first_lane, project_id, queue, "grant" ->> 'state' AS state FROM queue_state WHERE by_rate > 0
      UNION ALL SELECT first_lane, project_id, queue, NULL FROM claimed
    ) AS start GROUP BY first_lane HAVING min(state) IS NOT NULL AND count(*) > 1
    ON CONFLICT (project_id, queue) DO UPDATE SET state = excluded.state, last_count = excluded.last_count, last_at = excluded.last_at
    RETURNING last_at
  ), report AS (
    SELECT json_build_object(
      'spent_at', (SELECT min(last_at) FROM spent), 'now', ${toMs('clock_timestamp()')},
      'queues', (SELECT json_agg(q) FROM (
        SELECT project_revision, generation, paused, vacancies, allowance, rate_limit, rate_period_ms, state, last_count, last_at
        FROM queue_state) AS q),
      'lanes', (SELECT json_agg(l) FROM (${LANE_REPORTS}) AS l),
      'pauses', (SELECT json_object_agg(number, paused_for_ms) FROM lane WHERE paused_for_ms IS NOT NULL),
      'groups', (SELECT json_agg(g) FROM (SELECT DISTINCT project_id, queue, group_key FROM decided WHERE is_stalled) AS g)
    ) AS report
  )
  SELECT * FROM (SELECT w.lane, w.project_revision, ${CLAIM_COLUMNS} FROM claimed w, ${RECORD_OF_WORK}) AS claim
  FULL JOIN report ON false`,
);

interface QueueReport {
  project_revision: number | null;
  generation: number | null;
  paused: boolean;
  vacancies: number | null;
  allowance: number;
  rate_limit: number | null;
  rate_period_ms: number | null;
  state: NonNullable<QueueRequest['grant']>['state'] | null;
  last_count: number;
  last_at: number;
}

interface Report {
  now: number;
  spent_at: number | null;
  /** As they were before the claims, in the order of the requests. */
  queues: QueueReport[];
  lanes: { lane: number; blocked: number; keyed: boolean; needsBytes: number; next: Cursor | null }[] | null;
  pauses: Record<number, number> | null;
  groups: Group[] | null;
}

type Row = (Claim & { lane: number; report: null }) | { report: Report };

function limitsAfter(request: QueueRequest, found: QueueReport, started: number, report: Report): QueueLimits {
  const { generation, paused, vacancies, rate_limit, rate_period_ms, state, last_count, last_at } = found;
  const rate = rate_limit === null ? null : { limit: rate_limit, periodMs: rate_period_ms! };
  const log =
    rate && started > 0
      ? { state: request.grant!.state, last_count: started, last_at: report.spent_at! }
      : state && { state, last_count, last_at };
  const details = { paused, vacancies: vacancies === null ? null : vacancies - started, rate, log, now: report.now };
  return { project_id: request.project_id, queue: request.queue, generation, details };
}

/** `groups` are those that the fetch found free with a blocked head. */
export type LimitedResult = FetchResult<Claim> & { groups: Group[] };

export interface LimitedFetch {
  /** It must follow `lockLimits`. */
  query: Query;
  read(rows: unknown[]): LimitedResult;
}

/**
 * A fetch that `followsHandOver` was planned before the hand-over told which lanes it woke. It leaves queued whatever
 * has a rival in another lane, so that the next fetch can choose the best of them.
 */
export function limitedFetch(claimant: Claimant, requests: QueueRequest[], followsHandOver = false): LimitedFetch {
  let laneCount = 0;
  const numbered = requests.map((each) => ({
    ...each,
    first_lane: (laneCount += each.lanes.length) - each.lanes.length,
  }));
  return {
    query: [FETCH_LIMITED, [claimant.deliverer, claimant.token, JSON.stringify(numbered), followsHandOver]],
    read: (rows) => readResult(numbered, rows as Row[]),
  };
}

/** Claims work that a queue's limits or a concurrency group apply to, in one round trip for any number of queues. */
export async function fetchLimited(db: Database, claimant: Claimant, requests: QueueRequest[]): Promise<LimitedResult> {
  const fetch = limitedFetch(claimant, requests);
  const lock = lockLimits(requests.map((each) => each.project_id));
  const { rows } = await db.pipeline<{ rows: unknown[] }>({ lock, rows: fetch.query });
  return fetch.read(rows);
}

function readResult(requests: (QueueRequest & { first_lane: number })[], rows: Row[]): LimitedResult {
  const report = rows.find((row) => row.report)!.report!;

  const lanes = requests.flatMap((request, index) =>
    request.lanes.map(({ priority, due_at, id }, offset): LaneResult<Claim> => {
      const { allowance, project_revision, paused } = report.queues[index]!;
      const pausedForMs = report.pauses?.[request.first_lane + offset];
      const wasNotRead = allowance === 0 || pausedForMs !== undefined;
      // A paused queue's lanes are let go, since resuming wakes them again. Kept, they would be fetched from without end.
      const goesOn = wasNotRead && !paused && project_revision !== null;
      return { claims: [], next: goesOn ? { priority, due_at, id } : undefined, pausedForMs };
    }),
  );
  for (const { lane, next, ...rest } of report.lanes ?? [])
    Object.assign(lanes[lane]!, rest, { next: next ?? undefined });
  for (const row of rows) if (!row.report) lanes[row.lane]!.claims.push(row);

  const queues = requests.map((request, index) => {
    const own = lanes.slice(request.first_lane, request.first_lane + request.lanes.length);
    const started = own.reduce((sum, lane) => sum + lane.claims.length, 0);
    return limitsAfter(request, report.queues[index]!, started, report);
  });
  return { lanes, queues, groups: report.groups ?? [] };
}
