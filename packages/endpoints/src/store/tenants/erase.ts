// Erases a tenant or one event. Every step can be taken again, so whoever takes over after a crash starts from the top.
import { ID_PREFIX } from '@sendwell/core/delivery/model';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { idFloor } from '@sendwell/core/ids';
import { BATCH, deleteRows, type Pruning } from '@sendwell/store/db/batches';
import { lockOf, type Sql } from '@sendwell/store/db/sql';
import type { Store } from '@sendwell/store/db/store';
import { laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import { eraseDeliveries } from '@sendwell/store/erasure/deliveries';
import type { Eraser } from '@sendwell/store/erasure/finish';
import { goneFinder } from '@sendwell/store/erasure/responses';
import { ENDPOINT_PREFIX } from '../../rules/endpoints/model.ts';
import { EVENT_PREFIX } from '../../rules/events/schemas.ts';
import { endpointsLock } from '../endpoints/save.ts';
import { eraseTraces } from './traces.ts';

export interface ErasedTenant {
  tenant: string;
  /** What is made for this name from then on belongs to a new tenant. */
  until: number;
  endpoint_ids: string[];
}

export type Subject = ErasedTenant | { event_id: string };

// The rows stay for a while with nothing in them, as those of deleted endpoints do, to end work that is still on its way.
const EMPTY_ENDPOINTS = `
  WITH emptied AS (
    UPDATE endpoint SET status = 'deleted', stopped_at = now(), revision = revision + 1, tenant = '', url = '', key = NULL,
      name = NULL, metadata = NULL, token_error = NULL, event_types = '{}', credentials = ''
    WHERE project_id = $1 AND tenant = $2 RETURNING id
  ), keys AS (
    DELETE FROM deleted_endpoint_key WHERE project_id = $1 AND tenant = $2 RETURNING endpoint_id
  ), links AS (
    DELETE FROM portal_link WHERE project_id = $1 AND tenant = $2
  ) SELECT id FROM emptied UNION SELECT endpoint_id FROM keys`;

/** Ends a tenant's endpoints and links, and gives the ids of the endpoints. Call it in a transaction. */
export async function emptyEndpoints(sql: Sql, projectId: string, tenant: string): Promise<string[]> {
  await sql.query(...lockOf(endpointsLock(projectId)));
  return (await sql.query<{ id: string }>(EMPTY_ENDPOINTS, [projectId, tenant])).map(({ id }) => id);
}

const byKey = (column: string) =>
  `list_key(project_id, id, ${column}) = list_key($1, '${ID_PREFIX.request}', $2) AND ${column} = $2`;

/** Erases the requests whose rows of `record` meet a condition on $2. An index must give those by `created_at`. */
async function* eraseRequests(
  store: Store,
  projectId: string,
  [condition, value]: [string, string],
  wake: (wakeups: Wakeups) => void,
  until?: number,
): Pruning {
  const page = `SELECT id, created_at, endpoint_of(queue) AS endpoint_id FROM record
    WHERE ${condition} AND project_id || '' = $1 AND created_at BETWEEN $3 AND $4 ORDER BY created_at LIMIT ${BATCH}`;
  for (let from: Date | string = '-infinity'; ;) {
    const values: unknown[] = [projectId, value, from, until === undefined ? 'infinity' : new Date(until)];
    const found = await store.db.query<{ id: string; created_at: Date; endpoint_id: string | null }>(page, values);
    if (found.length === 0) return;
    const ids = found.map(({ id }) => id);
    const { rows, wakeups } = await store.db.transaction(async (sql) => {
      // The URLs of an endpoint that was deleted long ago can be found only through its requests.
      const gone = 'endpoint_id = ANY ($1) AND NOT EXISTS (SELECT FROM endpoint WHERE id = endpoint_id)';
      if (until) await sql.query(`DELETE FROM endpoint_move WHERE ${gone}`, [found.map((row) => row.endpoint_id)]);
      return eraseDeliveries(sql, store, projectId, 'request', ids);
    });
    wake(wakeups);
    from = found.at(-1)!.created_at;
    yield rows.length;
  }
}

/** Passes on the steps of something other than deliveries, which are not counted. */
async function* uncounted(steps: Pruning): Pruning {
  for await (const _ of steps) yield 0;
}

export const endpointsEraser = (store: Store): Eraser => ({
  async *erase(projectId, given, wake) {
    const subject = given as Subject;
    if ('event_id' in subject) {
      yield* eraseRequests(store, projectId, ['event_id = $2', subject.event_id], wake);
      await store.db.query('DELETE FROM event WHERE project_id = $1 AND id = $2', [projectId, subject.event_id]);
      return;
    }
    const { tenant, until, endpoint_ids } = subject;
    yield* eraseRequests(store, projectId, [byKey('tenant'), tenant], wake, until);
    for (const id of endpoint_ids) yield* eraseRequests(store, projectId, [byKey('queue'), laneOfEndpoint(id)], wake);
    const ofTenant = [projectId, tenant, idFloor(EVENT_PREFIX, until + 1)];
    yield* uncounted(deleteRows(store.db, 'event', 'project_id = $1 AND tenant = $2 AND id < $3', ofTenant));
    yield* uncounted(eraseTraces(store, projectId, subject));
  },

  findGone: [
    goneFinder([EVENT_PREFIX], 'SELECT FROM event WHERE project_id = $1 AND id = wanted'),
    goneFinder([ENDPOINT_PREFIX], `SELECT FROM endpoint WHERE id = wanted AND url <> ''`),
  ],
});
