// The parts that every way of claiming shares.
import { LIGHT_PAYLOAD_BYTES, MAX_HOLD_MS } from '@sendwell/core/queues/fetch';
import { fromMs, toMs } from '../db/sql.ts';
import { dueMs } from './work-sql.ts';

/** Who claims. The token is new for each statement, so the pair names one claim of a row. */
export interface Claimant {
  deliverer: string;
  token: number;
}

/** The `LaneRequest`s in a JSON value, numbered from 1. */
export const laneRequests = (json: string) => `
  ROWS FROM (json_to_recordset(${json}) AS (
    project_id text, queue text, origin text, priority int, due_at float8, id text, room int, bytes int, lookahead int, "only" text
  )) WITH ORDINALITY AS lane(project_id, queue, origin, priority, due_at, id, room, bytes, lookahead, "only", number)`;

const laneRange = (range: string, limit: string) => `
  SELECT * FROM (
    SELECT ctid, id, priority, due_at, group_key, greatest(payload_bytes - ${LIGHT_PAYLOAD_BYTES}, 0) AS bytes FROM work
    WHERE status = 'queued' AND project_id = lane.project_id AND queue = lane.queue AND origin = lane.origin AND ${range}
      AND due_at <= CASE WHEN lane."only" = 'overdue' THEN statement_timestamp() - interval '${MAX_HOLD_MS} ms' ELSE 'infinity' END
    ORDER BY -priority, due_at, id LIMIT ${limit} FOR UPDATE SKIP LOCKED
  ) AS part`;

/**
 * Locks the next rows of `lane`: any of higher priority than its cursor, and then those from the cursor on. Starting at
 * the cursor skips the dead index entries of claimed rows, which pile up until vacuum may remove them.
 */
export const nextInLane = (limit: string) => `
  ${laneRange(`-priority < -lane.priority AND lane."only" IS DISTINCT FROM 'exact'`, limit)}
  UNION ALL
  ${laneRange(`(-priority, due_at, id) >= (-lane.priority, ${fromMs('lane.due_at')}, coalesce(lane.id, ''))`, limit)}
  LIMIT ${limit}`;

/** A window over candidates, in the order in which they go. */
export const BEST_FIRST = 'ORDER BY -priority, due_at, id ROWS UNBOUNDED PRECEDING';

/** A candidate's position, as a `Cursor`. */
export const CURSOR_JSON = `json_build_object('priority', priority, 'due_at', ${dueMs('due_at')}, 'id', id)`;

/** For `UPDATE work`, with the claimant in $1 and $2. */
export const TAKE = `status = 'delivering', claimed_by = $1, claim_token = $2`;
export const TAKE_AND_START = `${TAKE}, last_started_at = statement_timestamp()`;

const FACTS = [
  'schedule_id',
  'replayed_from',
  'api_key_id',
  'operation_id',
  'user_id',
  'original_request_id',
  'scheduled_at',
  'scheduled_as',
  'created_at',
];

/** What `OWN_COLUMNS` needs of a row of `work`. */
export const CLAIMED_WORK = `
  work.ctid, work.id, partition, work.priority, attempts_made, attempts_recorded, crashes, work.due_at, expires_at, started_at, last_started_at,
  payload_bytes`;

/** The record of the row `w` of `work`, as `r`. The limit keeps it one look-up in one partition for each row. */
export const RECORD_OF_WORK = 'LATERAL (SELECT * FROM record WHERE id = w.id AND partition = w.partition LIMIT 1) AS r';

/** The columns of a `Claim` that differ from row to row in any lane, given `w` and `r`. */
export const OWN_COLUMNS = `
  w.ctid, w.id, w.payload_bytes, w.priority, w.attempts_made, w.crashes, ${dueMs('w.due_at')} AS due_at,
  ${toMs('w.expires_at')} AS expires_at, r.revision, r.kind, r.url, r.method, r.payload, r.content_type, r.traceparent,
  r.tracestate, r.max_attempts, r.timeout_ms, r.backoff_initial_ms, r.backoff_max_ms, r.details, r.tenant,
  CASE WHEN r.details IS NOT NULL THEN json_build_object(${FACTS.map((name) => `'${name}', r.${name}`).join(', ')},
    'started_at', coalesce(w.started_at, w.last_started_at), 'metadata', coalesce(r.metadata::text, '{}'),
    'kept_response', encode(r.kept_response, 'base64'),
    'last_attempt', CASE WHEN w.attempts_recorded > 0 THEN attempt_json(w.id, w.attempts_recorded, w.partition) END
  ) END AS facts,
  endpoint_of(r.queue) AS endpoint_id, CASE WHEN endpoint_of(r.queue) IS NOT NULL THEN json_build_object(
    'revision', (SELECT revision FROM endpoint WHERE endpoint.id = endpoint_of(r.queue)), 'path', r.path,
    'event_id', r.event_id, 'event_type', r.event_type, 'payload_bytes', w.payload_bytes
  ) END AS endpoint`;

export const CLAIM_COLUMNS = `${OWN_COLUMNS}, w.project_id, w.queue, w.origin, w.claim_token, w.is_limited, w.group_key, w.cancel_reason`;

/** The revision of `row`'s project. It is null once the project is deleted, and nothing of it is then fetched. */
export const liveRevision = (row: string) =>
  `(SELECT revision FROM project WHERE project.id = ${row}.project_id AND deleted_at IS NULL)`;
