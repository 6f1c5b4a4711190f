// What deliverers read and write of endpoints.
import type { FactsOf } from '@sendwell/core/alerts/built-in';
import { type Database, fromMs, prepared, type Sql, toMs } from '@sendwell/store/db/sql';
import { raiseAlerts } from '@sendwell/store/engine/raise-alerts';
import {
  DISABLE_AFTER_MS,
  DISABLED_REASONS,
  type Endpoint,
  FORGET_AFTER_MS,
  OUTAGE_FAILURES,
} from '../../rules/endpoints/model.ts';
import type { ENDPOINT_ALERTS } from '../alerts.ts';

export interface EndpointVersion extends Pick<
  Endpoint,
  'id' | 'project_id' | 'tenant' | 'key' | 'name' | 'url' | 'credentials' | 'status' | 'body_format'
> {
  revision: number;
  source_credentials: Uint8Array | null;
  disabled_reason: string | null;
}

const READ_ENDPOINTS = prepared(
  'read-endpoints',
  `SELECT found.* FROM unnest($1::text[]) AS given, LATERAL (
     SELECT id, project_id, tenant, key, name, url, credentials, status, body_format, revision, disabled_reason,
       (SELECT credentials FROM source WHERE source.id = source_id) AS source_credentials
     FROM endpoint WHERE id = given LIMIT 1
   ) AS found`,
);

export const readEndpoints = (sql: Sql, ids: string[]) => sql.query<EndpointVersion>(READ_ENDPOINTS, [ids]);

export type DisabledEndpoint = FactsOf<'endpoint.disabled', typeof ENDPOINT_ALERTS> & { project_id: string };

const disableWhere = (condition: string) => `
  UPDATE endpoint SET status = 'disabled', disabled_reason = $1, stopped_at = now(), updated_at = now(), revision = revision + 1
  WHERE stopped_at IS NULL AND ${condition}
  RETURNING project_id, id AS endpoint_id, coalesce(name, key) AS name, nullif(tenant, '') AS tenant, disabled_reason AS reason`;

const disable = (db: Database, statement: string, values: unknown[]) =>
  db.transaction(async (sql) => {
    const disabled = await sql.query<DisabledEndpoint>(statement, values);
    await raiseAlerts<typeof ENDPOINT_ALERTS>(
      sql,
      disabled.map(({ project_id, ...facts }) => ({
        project_id,
        type: 'endpoint.disabled',
        subject: facts.endpoint_id,
        facts,
      })),
    );
    return disabled;
  });

/** A 410 counts only if the endpoint has not been changed or resumed since the attempt began. */
export const disableGone = (db: Database, { id, revision }: Pick<EndpointVersion, 'id' | 'revision'>) =>
  disable(db, disableWhere('id = $2 AND revision = $3'), [DISABLED_REASONS.gone, id, revision]);

/** Rows are locked in the order of their ids, so that two deliverers do not deadlock. */
const among = (ids: string, condition: string) =>
  `id = ANY (ARRAY(SELECT id FROM endpoint WHERE id = ANY (${ids}) AND ${condition} ORDER BY id FOR NO KEY UPDATE))`;

const exhaustedBefore = (ms: number) => `exhausted_since < now() - interval '${ms} ms'`;

const GIVEN = 'json_to_recordset($2) AS given(endpoint_id text, count int, since float8, until float8)';

const CLEAR_FAILING = `
  UPDATE endpoint SET failing_since = NULL, exhausted_since = NULL, failures = 0,
    outage_from = CASE WHEN failures + count >= ${OUTAGE_FAILURES} THEN least(outage_from, failing_since, ${fromMs('since')}) ELSE outage_from END,
    outage_until = CASE WHEN failures + count >= ${OUTAGE_FAILURES} THEN greatest(outage_until, ${fromMs('until')}) ELSE outage_until END
  FROM ${GIVEN} WHERE id = ANY (ARRAY[endpoint_id])
    AND ${among('$1', '(coalesce(failing_since, exhausted_since) IS NOT NULL OR failures > 0 OR id = ANY ($3))')}`;
const COUNT_FAILURES = `
  UPDATE endpoint SET failing_since = coalesce(failing_since, ${fromMs('since')}), failures = least(failures + count, ${OUTAGE_FAILURES})
  FROM ${GIVEN} WHERE id = ANY (ARRAY[endpoint_id]) AND ${among('$1', `(failing_since IS NULL OR failures < ${OUTAGE_FAILURES})`)}`;
const START_EXHAUSTED = `
  UPDATE endpoint SET exhausted_since = now() WHERE ${among('$1', `(${exhaustedBefore(FORGET_AFTER_MS)}) IS NOT FALSE`)}`;
const DISABLE_FAILING = disableWhere(among('$2', exhaustedBefore(DISABLE_AFTER_MS)));

/** Failed attempts with no success between them. `since` is when the first began, and `until` when a success ended them. */
export interface Streak {
  count: number;
  since?: number;
  until?: number;
}

/** By endpoint: the streak that a success has ended, which may be empty, the streak since, and whether a delivery has failed for good since. */
export interface Results {
  succeeded: Map<string, Streak>;
  failed: Map<string, Streak>;
  exhausted: Set<string>;
}

const valuesOf = (streaks: Map<string, Streak>) => [
  [...streaks.keys()],
  JSON.stringify([...streaks].map(([endpoint_id, streak]) => ({ endpoint_id, ...streak }))),
];

/** Gives the endpoints that this has disabled. */
export async function noteResults(
  db: Database,
  { succeeded, failed, exhausted }: Results,
): Promise<DisabledEndpoint[]> {
  const afterOutage = [...succeeded].flatMap(([id, { count }]) => (count >= OUTAGE_FAILURES ? id : []));
  if (succeeded.size > 0) await db.query(CLEAR_FAILING, [...valuesOf(succeeded), afterOutage]);
  if (failed.size > 0) await db.query(COUNT_FAILURES, valuesOf(failed));
  if (exhausted.size === 0) return [];
  await db.query(START_EXHAUSTED, [[...exhausted]]);
  return disable(db, DISABLE_FAILING, [DISABLED_REASONS.failing, [...exhausted]]);
}

const NOTE_TOKEN_ERROR = `
  WITH noted AS (
    UPDATE endpoint SET token_error = $3, token_error_since = CASE WHEN $3 IS NOT NULL THEN coalesce(token_error_since, now()) END
    WHERE id = $1 AND revision = $2 AND token_error IS DISTINCT FROM $3
  )
  SELECT ${toMs('now() - token_error_since')} AS failing_ms FROM endpoint WHERE id = $1 AND revision = $2`;

/**
 * Shows why no token can be had, or with null that one was had, and gives for how many ms there has been none. It does
 * nothing if the endpoint has changed since.
 */
export async function noteTokenError(
  sql: Sql,
  { id, revision }: Pick<EndpointVersion, 'id' | 'revision'>,
  error: string | null,
): Promise<number> {
  return (await sql.query<{ failing_ms: number | null }>(NOTE_TOKEN_ERROR, [id, revision, error]))[0]?.failing_ms ?? 0;
}
