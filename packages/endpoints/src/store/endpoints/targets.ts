// The reads that stand before every accepted request or event for an endpoint. They are prepared, because they are hot.
import { isId } from '@sendwell/core/ids';
import type { EndpointTarget } from '@sendwell/core/requests/directory';
import { prepared, type Sql } from '@sendwell/store/db/sql';
import { laneNameOf, laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import { ENDPOINT_PREFIX } from '../../rules/endpoints/model.ts';

const TARGET = `id, tenant, url, ${laneNameOf('id')} AS lane, max_attempts, timeout_ms, backoff_initial_ms, backoff_max_ms,
  keep_response`;

/** For an endpoint that is at hand already. */
export const targetOf = (endpoint: Omit<EndpointTarget, 'lane'>): EndpointTarget => ({
  ...endpoint,
  lane: laneOfEndpoint(endpoint.id),
});

const TARGETS = prepared(
  'endpoint-targets',
  `SELECT given AS name, found.* FROM unnest($2::text[]) AS given, LATERAL (
     SELECT ${TARGET} FROM (SELECT * FROM endpoint WHERE id = given OFFSET 0) AS by_id WHERE project_id = $1 AND status <> 'deleted'
   ) AS found
   UNION ALL
   SELECT given, found.* FROM unnest($3::text[]) AS given, LATERAL (
     SELECT ${TARGET} FROM endpoint WHERE project_id = $1 AND key = given LIMIT 1
   ) AS found`,
);

/** The endpoints that these ids and keys name, under the names given. */
export async function findTargets(
  sql: Sql,
  projectId: string,
  names: (string | null | undefined)[],
): Promise<Map<string, EndpointTarget>> {
  const given = [...new Set(names)].filter((name) => name != null);
  if (given.length === 0) return new Map();
  const ids = given.filter((name) => isId(ENDPOINT_PREFIX, name));
  const keys = given.filter((name) => !isId(ENDPOINT_PREFIX, name));
  const rows = await sql.query<EndpointTarget & { name: string }>(TARGETS, [projectId, ids, keys]);
  return new Map(rows.map((row) => [row.name, row]));
}

export interface Subscriber extends EndpointTarget {
  event_types: string[];
}

// A deleted endpoint has no event types.
function subscribersBy(name: string, condition: string) {
  const statement = prepared(
    name,
    `SELECT given, found.* FROM unnest($2::text[]) AS given, LATERAL (
       SELECT ${TARGET}, to_json(event_types) AS event_types FROM endpoint
       WHERE project_id = $1 AND ${condition} AND event_types <> '{}' OFFSET 0
     ) AS found`,
  );
  return async (sql: Sql, projectId: string, owners: string[]) => {
    const found = new Map(owners.map((owner): [string, Subscriber[]] => [owner, []]));
    for (const row of await sql.query<Subscriber & { given: string }>(statement, [projectId, [...found.keys()]]))
      found.get(row.given)!.push(row);
    return found;
  };
}

/** For each of these tenants, its endpoints that receive any events. The empty name stands for no tenant. */
export const findSubscribers = subscribersBy('endpoint-subscribers', 'tenant = given AND source_id IS NULL');
export const findSourceSubscribers = subscribersBy('source-subscribers', 'source_id = given');

const LAST_KEY = 'SELECT key FROM deleted_endpoint_key WHERE project_id = $1 AND endpoint_id = $2';

export async function followTarget(sql: Sql, projectId: string, name: string) {
  const find = async (idOrKey: string) => (await findTargets(sql, projectId, [idOrKey])).get(idOrKey);
  const named = await find(name);
  if (named) return named;
  const [deleted] = await sql.query<{ key: string }>(LAST_KEY, [projectId, name]);
  return deleted && find(deleted.key);
}
