import {
  alertSpec,
  BURST,
  contentsOf,
  type DueAlerts,
  MAX_LISTED,
  PACE_MS,
  QUIET_MS,
} from '@sendwell/core/alerts/alert';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { type Sql, toMs } from '../db/sql.ts';
import type { Store } from '../db/store.ts';
import { insertDeliveries } from '../engine/insert.ts';

const TYPES_PER_STEP = 50;
const CAUSES_PER_STEP = 20_000;

/** A wait that ends later than any could was set while the database's clock was ahead, and does not count. */
export const IS_QUIET = `(quiet_until - statement_timestamp() BETWEEN interval '1 us' AND interval '${QUIET_MS + PACE_MS} ms')`;
const HAS_RECOVERED = '(owes_recovery AND down_since IS NULL)';
const IS_DUE = `(unsent > 0 AND NOT ${IS_QUIET} OR ${HAS_RECOVERED})`;
const DUE_TYPE = `CASE WHEN ${HAS_RECOVERED} THEN 'destination.recovered' ELSE type END`;
const NOW_MS = toMs('statement_timestamp()');

// Each alert moves its type's `rested_at` on by one pace, so the time left until then says how much of the burst is spent.
// The lock on the setting lets one deliverer at a time spend it.
const LOCK_DUE_TYPES = `
  SELECT project_id, type, owed_ms, (SELECT name FROM project WHERE id = project_id AND deleted_at IS NULL) AS project_name
  FROM (SELECT DISTINCT project_id, ${DUE_TYPE} AS type FROM alert_cause WHERE ${IS_DUE}) AS due
  JOIN alert_setting USING (project_id),
  LATERAL (SELECT (rested_at ->> type)::float8 - ${NOW_MS} AS left_ms) AS stored,
  LATERAL (SELECT CASE WHEN left_ms BETWEEN 0 AND ${(BURST + 1) * PACE_MS} THEN left_ms ELSE 0 END AS owed_ms) AS pace
  WHERE owed_ms <= ${(BURST - 1) * PACE_MS} LIMIT ${TYPES_PER_STEP} FOR NO KEY UPDATE OF alert_setting SKIP LOCKED`;

interface DueType {
  project_id: string;
  project_name: string | null;
  type: string;
  owed_ms: number;
}

// An outage may be over by the time that its alert is sent. The alert about its recovery then follows at the next step.
const TAKE_DUE = `
  WITH due AS MATERIALIZED (
    SELECT project_id, type, subject, ${DUE_TYPE} AS due_type, ${HAS_RECOVERED} AS is_recovery,
      CASE WHEN ${HAS_RECOVERED} THEN facts - 'error' || '{"count": 1}' ELSE facts || jsonb_build_object('count', unsent) END AS told
    FROM alert_cause
    WHERE ${IS_DUE} AND project_id = ANY ($1) AND (project_id, ${DUE_TYPE}) IN (SELECT * FROM unnest($1::text[], $2::text[]))
    LIMIT ${CAUSES_PER_STEP} FOR UPDATE SKIP LOCKED
  ), taken AS (
    UPDATE alert_cause cause SET owes_recovery = due_type = 'destination.down', unsent = CASE WHEN is_recovery THEN unsent ELSE 0 END,
      quiet_until = CASE WHEN is_recovery THEN quiet_until ELSE statement_timestamp() + interval '${QUIET_MS} ms' END
    FROM due WHERE (cause.project_id, cause.type, cause.subject) = (due.project_id, due.type, due.subject)
  )
  SELECT project_id, due_type AS type, count(*) AS subject_count, sum((told ->> 'count')::int) AS count,
    to_json((array_agg(told ORDER BY subject))[1:${MAX_LISTED}]) AS subjects
  FROM due GROUP BY 1, 2`;

const SPEND = `
  UPDATE alert_setting SET rested_at = rested_at || jsonb_build_object($2::text, floor(${NOW_MS}) + $3::float8) WHERE project_id = $1`;

/** Turns the causes that are due into deliveries. Call it in a transaction, so that each is sent exactly once. */
export async function enqueueDueAlerts(sql: Sql, { factory, clock, directory, alerts }: Store): Promise<Wakeups> {
  const types = await sql.query<DueType>(LOCK_DUE_TYPES);
  if (types.length === 0) return {};
  const taken = await sql.query<DueAlerts & { project_id: string }>(TAKE_DUE, [
    types.map(({ project_id }) => project_id),
    types.map(({ type }) => type),
  ]);
  const subjects = taken.flatMap(({ type, subjects }) =>
    subjects.map((subject) => ({ subject, origin: alerts[type]!.origin?.(subject) ?? '' })),
  );
  const labelOf = await directory.labels(
    sql,
    subjects.map(({ origin }) => origin),
  );
  for (const { subject, origin } of subjects) subject.endpoint = labelOf(origin);

  const deliveries = [];
  for (const { project_id: id, project_name: name, type, owed_ms } of types) {
    const due = taken.find((each) => each.project_id === id && each.type === type);
    if (!due || name === null) continue;
    const contents = contentsOf(due, BURST - Math.ceil(owed_ms / PACE_MS));
    await sql.query(SPEND, [id, type, owed_ms + contents.length * PACE_MS]);
    deliveries.push(
      ...contents.map((content) => factory.build(id, alertSpec(alerts, { id, name }, content, clock.now()), {})),
    );
  }
  return insertDeliveries(sql, deliveries);
}

// A destination that is down is remembered for as long as its status is.
const PRUNE = `
  DELETE FROM alert_cause WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM alert_cause cause WHERE unsent = 0 AND NOT ${IS_QUIET} AND CASE WHEN down_since IS NULL THEN NOT owes_recovery
      ELSE NOT EXISTS (SELECT FROM destination WHERE project_id = cause.project_id AND origin = cause.subject) END
    FOR UPDATE SKIP LOCKED))`;

/** Forgets the causes that have no alert left to send. */
export async function pruneAlertCauses(sql: Sql): Promise<void> {
  await sql.query(PRUNE);
}
