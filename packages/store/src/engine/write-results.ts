// The fenced writes that end a claim. The row must still hold the claim, and must not have been cancelled, given a
// new payload or put under a limit since the result was decided.
import type { Incident } from '@sendwell/core/alerts/built-in';
import type { Claim, CurrentVersion } from '@sendwell/core/delivery/claim';
import type { Consequence } from '@sendwell/core/delivery/consequence';
import type { NewDelivery } from '@sendwell/core/delivery/factory';
import type { Settlement } from '@sendwell/core/delivery/settle';
import type { Keyring } from '@sendwell/core/keyring';
import { arrayText, chunksOf } from '../db/chunks.ts';
import { fromMs, prepared, type Query, type Sql } from '../db/sql.ts';
import { sealExcerpts } from './excerpts.ts';
import { insertOutcomes } from './outcome-sql.ts';
import { dueMs, groupKeyOf } from './work-sql.ts';

/** All that is committed at the end of a claim. */
export interface Result {
  claim: Claim;
  /** The version of the row that the settlement was decided on. */
  current: CurrentVersion;
  settlement: Settlement;
  /** Deliveries to commit with it, such as callbacks. */
  followUps: NewDelivery[];
  consequence?: Consequence;
  /** The sealed response to keep. */
  response?: Buffer;
  /** Its failure, if its project may have an alert URL. */
  incident?: Incident;
  /** The destination has asked its lane to wait until then. */
  pauseLaneUntil?: number;
}

// What most results share is given once for each chunk of them. OFFSET keeps the planner from joining `work` to a chunk
// before it knows the rows.
const RESULTS = `(
  SELECT token, revision, cancelling, is_limited, group_key, status, attempts_made, crashes, number,
    response_status, succeeded, tenant, extra.*, item.*
  FROM json_to_recordset($2) AS chunk(
    token int, revision int, cancelling boolean, is_limited boolean, group_key text, status delivery_status, attempts_made int, crashes int,
    number int, response_status int, succeeded boolean, tenant text, extras json, ctids text, ids text, starts text, durations text),
  LATERAL json_to_record(extras) AS extra(
    due_at float8, end_reason text, end_message text, error text, excerpt bytea, location bytea, response_cut text, retry jsonb),
  LATERAL unnest(ctids::tid[], ids::text[], starts::int8[], durations::int[])
    AS item(tid, id, started_at, duration_ms) OFFSET 0
) AS r`;

// A row is read straight from its location, with no index. Nothing here can use one, so the planner cannot start from
// `work`, and rows are locked in the order given. Vacuum may have given the location to another version, so the rest is checked too.
const FENCE = `
  w.ctid = r.tid AND w.id IS NOT DISTINCT FROM r.id AND w.claimed_by = $1
  AND w.claim_token = r.token AND w.revision = r.revision AND (w.cancel_reason IS NOT NULL) = (r.cancelling IS TRUE)
  AND w.is_limited IS NOT DISTINCT FROM r.is_limited AND w.group_key IS NOT DISTINCT FROM r.group_key`;

const ATTEMPT_COLUMNS = `r.number, r.succeeded, r.error, r.excerpt, r.location, r.response_cut, r.retry, r.tenant,
  r.started_at AS attempt_ms, r.duration_ms AS attempt_duration_ms`;
const ATTEMPTS_RECORDED = 'w.attempts_recorded + (r.number IS NOT NULL)::int';
const RESPONSE_STATUS = 'CASE WHEN r.number IS NULL THEN w.response_status ELSE r.response_status END';

/** A claim that was handed back, with no attempt or crash before it, leaves no time of starting behind. */
const ifStarted = (time: string) => `CASE WHEN ${ATTEMPTS_RECORDED} + r.crashes > 0 THEN ${time} END`;
const STARTED_AT = ifStarted('coalesce(w.started_at, w.last_started_at)');

const insertAttempts = (condition: string) => `
  INSERT INTO attempt (
    delivery_id, partition, sequence, number, started_at, finished_at, response_status, succeeded, error, excerpt, location,
    response_cut, retry)
  SELECT id, partition, attempts_recorded, number, ${fromMs('attempt_ms')}, ${fromMs('(attempt_ms + attempt_duration_ms)')},
    response_status, succeeded, error, excerpt, location, response_cut, retry
  FROM written WHERE number IS NOT NULL AND ${condition}`;

const COUNT = `
  INSERT INTO stat_change (project_id, tenant, endpoint_id, succeeded, failed, attempts)
  SELECT project_id, tenant, endpoint_of(queue), count(*) FILTER (WHERE status = 'succeeded'), count(*) FILTER (WHERE status = 'failed'),
    count(number)
  FROM written WHERE number IS NOT NULL OR status = 'failed' GROUP BY project_id, tenant, queue`;

// Nearly always every row passes, and then none is listed.
const SUMMARY = `
  SELECT CASE WHEN count(*) < $3 THEN coalesce(array_agg(id || ' ' || token), '{}') END AS only_these FROM written`;

const IS_PLAIN_SUCCESS = `r.status = 'succeeded' AND r.response_cut IS NULL`;

const FINISH = prepared(
  'finish',
  `WITH written AS (
    DELETE FROM work w USING ${RESULTS} WHERE ${FENCE}
    RETURNING w.id, w.partition, w.project_id, w.queue, w.origin, w.created_at, w.due_at,
      r.token, r.status, r.attempts_made, r.end_reason, r.end_message, ${ATTEMPT_COLUMNS},
      ${ATTEMPTS_RECORDED} AS attempts_recorded, ${RESPONSE_STATUS} AS response_status, ${STARTED_AT} AS started_at,
      CASE WHEN ${IS_PLAIN_SUCCESS} THEN ${fromMs('r.started_at')} ELSE ${ifStarted('w.last_started_at')} END AS last_started_at,
      CASE WHEN ${IS_PLAIN_SUCCESS} THEN r.duration_ms END AS duration_ms
  ), outcomes AS (${insertOutcomes('written')}
  ), attempts AS (${insertAttempts('duration_ms IS NULL')}
  ), counted AS (${COUNT}
  ) ${SUMMARY}`,
);

// A running row keeps its group, so it joins that of an upsert only now.
const CONCURRENCY_KEY =
  '(SELECT concurrency_key FROM record WHERE record.id = w.id AND record.partition = w.partition)';
const NEXT_GROUP = `CASE WHEN w.revision = 0 THEN w.group_key ELSE ${groupKeyOf('w', CONCURRENCY_KEY)} END`;

// A retry's wait counts from `updated_at`. The deliverer's reading is the later one if the clock has just been set back.
const REQUEUE = prepared(
  'requeue',
  `WITH written AS (
    UPDATE work w SET status = r.status, claimed_by = NULL, claim_token = NULL, is_limited = NULL, due_at = ${fromMs('r.due_at')},
      attempts_made = r.attempts_made, crashes = r.crashes, attempts_recorded = ${ATTEMPTS_RECORDED},
      response_status = ${RESPONSE_STATUS}, started_at = ${STARTED_AT}, last_started_at = ${ifStarted('w.last_started_at')},
      group_key = ${NEXT_GROUP}, updated_at = greatest(statement_timestamp(), ${fromMs('(r.started_at + r.duration_ms)')})
    FROM ${RESULTS} WHERE ${FENCE}
    RETURNING w.id, w.partition, w.project_id, w.queue, w.status, w.attempts_recorded, w.response_status, r.token, ${ATTEMPT_COLUMNS}
  ), attempts AS (${insertAttempts('true')}
  ), counted AS (${COUNT}
  ) ${SUMMARY}`,
);

/** The attempt that goes on record. */
const attemptOf = ({ settlement }: Result) => settlement.attempt ?? settlement.interrupted;

function sharedOf(keyring: Keyring, result: Result) {
  const { claim, current, settlement } = result;
  const { status, attempts_made, crashes, due_at, end_reason, end_message } = settlement;
  const attempt = attemptOf(result);
  const isPlain = status === 'succeeded' && !attempt?.response_cut;
  return {
    token: claim.claim_token,
    revision: current.revision,
    cancelling: current.cancel_reason ? true : undefined,
    is_limited: current.is_limited ?? undefined,
    group_key: current.group_key ?? undefined,
    status,
    attempts_made,
    crashes,
    number: attempt?.number,
    response_status: attempt?.response_status,
    succeeded: attempt?.succeeded,
    // An endpoint's is looked up later, so that results for many endpoints still share a chunk.
    tenant: (claim.endpoint_id ? null : claim.tenant) ?? undefined,
    extras: isPlain
      ? undefined
      : { ...attempt, ...(attempt && sealExcerpts(keyring, claim.id, attempt)), due_at, end_reason, end_message },
  };
}

/** In the order of project and id, which is the order in which every writer of many rows locks them. */
const inLockOrder = ({ claim: a }: Result, { claim: b }: Result) =>
  (a.project_id === b.project_id ? a.id < b.id : a.project_id < b.project_id) ? -1 : 1;

export interface WriteSummary {
  only_these: string[] | null;
}

/** The results must all finish their deliveries, or else all requeue them, so that one statement locks all the rows. */
export function writeResults(keyring: Keyring, deliverer: string, results: Result[]): Query {
  const chunks = chunksOf(results.toSorted(inLockOrder), (result) => sharedOf(keyring, result)).map(
    ({ shared, items }) => ({
      ...shared,
      ctids: arrayText(items, ({ current }) => `"${current.ctid}"`),
      ids: arrayText(items, ({ claim }) => claim.id),
      starts: arrayText(items, (result) => attemptOf(result)?.started_at ?? 0),
      durations: arrayText(items, (result) => {
        const attempt = attemptOf(result);
        return attempt ? attempt.finished_at - attempt.started_at : 0;
      }),
    }),
  );
  const statement = results[0]!.settlement.due_at === undefined ? FINISH : REQUEUE;
  return [statement, [deliverer, JSON.stringify(chunks), results.length]];
}

/** Whether each result passed the fence. */
export function passedFence({ only_these }: WriteSummary, results: Result[]): boolean[] {
  const passed = only_these && new Set(only_these);
  return results.map(({ claim }) => !passed || passed.has(`${claim.id} ${claim.claim_token}`));
}

const READ_VERSION = prepared(
  'read-version',
  `SELECT ctid, revision, cancel_reason, is_limited, group_key, origin, ${dueMs('due_at')} AS due_at FROM work
   WHERE status = 'delivering' AND project_id = $1 AND id = $2 AND claimed_by = $3 AND claim_token = $4`,
);

/** Undefined once the claim is no longer this deliverer's. */
export const readCurrentVersion = async (sql: Sql, deliverer: string, claim: Claim) =>
  (await sql.query<CurrentVersion>(READ_VERSION, [claim.project_id, claim.id, deliverer, claim.claim_token]))[0];
