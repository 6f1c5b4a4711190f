// The parts that every way of claiming shares.
import type { Claim } from '@sendwell/core/delivery/claim';
import type { Position } from '@sendwell/core/delivery/wakeups';
import { LIGHT_PAYLOAD_BYTES } from '@sendwell/core/queues/admit';
import { fromMs, toMs } from '../sql.ts';

/** Who claims. The token is new for each statement, so the pair names one claim of a row for ever. */
export interface Claimant {
  deliverer: string;
  token: number;
}

/** What a pull learned about one of its lanes. */
export interface LaneResult {
  claims: Claim[];
  /** Where to go on. Undefined when the lane has been emptied. */
  next: Position | undefined;
  /** Whether its work needs the checks of a queue's limits or of a line. */
  gated: boolean;
  parked: number;
}

/** The `LanePull`s in a JSON parameter, numbered from 1. */
export const lanesOf = (parameter: string) => `
  ROWS FROM (json_to_recordset(${parameter}) AS (
    project_id text, queue text, origin text, priority int, due_at float8, room int, bytes int, due_before float8, ordered boolean
  )) WITH ORDINALITY AS lane(project_id, queue, origin, priority, due_at, room, bytes, due_before, ordered, number)`;

const laneRange = (range: string) => `
  SELECT * FROM (
    SELECT ctid, id, priority, due_at, concurrency_key, greatest(octet_length(payload) - ${LIGHT_PAYLOAD_BYTES}, 0) AS bytes
    FROM delivery
    WHERE status = 'queued' AND project_id = lane.project_id AND queue = lane.queue AND origin = lane.origin AND ${range}
      AND due_at <= coalesce(${fromMs('lane.due_before')}, 'infinity')
    ORDER BY -priority, due_at, id LIMIT lane.room FOR UPDATE SKIP LOCKED
  ) AS part`;

/**
 * Locks the next rows of `lane`: any of higher priority than its position, then those from its position on.
 * Starting at a position skips the dead index entries of claimed rows, which pile up at a lane's head between vacuums.
 */
export const NEXT_IN_LANE = `
  ${laneRange('-priority < -lane.priority')}
  UNION ALL
  ${laneRange(`(-priority, due_at) >= (-lane.priority, ${fromMs('floor(lane.due_at)')})`)}
  LIMIT lane.room`;

/** For `UPDATE delivery d`, with the claimant in $1 and $2. */
export const TAKE = `status = 'delivering', claimed_by = $1, claim_token = $2, updated_at = statement_timestamp()`;

export const TAKE_AND_START = `${TAKE},
  started_at = coalesce(d.started_at, statement_timestamp()), last_started_at = statement_timestamp()`;

const FACTS = [
  'schedule_id',
  'replayed_from',
  'operation_id',
  'user_id',
  'original_request_id',
  'scheduled_at',
  'scheduled_as',
  'created_at',
  'started_at',
];

export const claimColumns = (projectRevision = '(SELECT revision FROM project WHERE id = d.project_id)') => `
  d.id, d.project_id, ${projectRevision} AS project_revision, d.claim_token, d.kind, d.queue, d.origin, d.url, d.method,
  d.payload, d.content_type, d.traceparent, d.priority, d.concurrency_key, d.attempts_made, d.max_attempts, d.timeout_ms,
  d.backoff_initial_ms, d.backoff_max_ms, d.crashes, d.revision, d.cancel_reason, ${toMs('d.due_at')} AS due_at,
  ${toMs('d.expires_at')} AS expires_at, d.details,
  CASE WHEN d.details IS NOT NULL THEN json_build_object(${FACTS.map((name) => `'${name}', d.${name}`).join(', ')},
    'metadata', coalesce(d.metadata::text, '{}'), 'last_attempt',
    CASE WHEN d.attempts_recorded > 0 THEN (SELECT to_json(a) FROM attempt a WHERE delivery_id = d.id AND sequence = d.attempts_recorded) END
  ) END AS facts`;
