// Where a tenant or its endpoints are named, apart from its events and deliveries.
import { hash } from 'node:crypto';
import { MIB } from '@sendwell/core/bytes';
import { openPayload } from '@sendwell/core/delivery/payload';
import type { RequestTemplate } from '@sendwell/core/schedules/request-template';
import { BATCH, deleteRows, type Pruning, untilShort } from '@sendwell/store/db/batches';
import type { Store } from '@sendwell/store/db/store';
import { laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import { eraseDeliveries } from '@sendwell/store/erasure/deliveries';
import { listDeliveries } from '@sendwell/store/lists/list';
import { LANE_TABLES } from '../endpoints/prune.ts';

interface Tenant {
  tenant: string;
  endpoint_ids: string[];
}

const TEMPLATE_BYTES_PER_STEP = 2 * MIB;

/** What stands for the tenant in the audit. Whoever knows the name can work it out, and so show that it was erased. */
const aliasOf = (tenant: string) => `erased-${hash('sha256', tenant).slice(0, 16)}`;

const rewriteEntries = (changes: string, condition: string) => `
  UPDATE audit_entry SET ${changes}
  WHERE id = ANY (ARRAY(SELECT id FROM audit_entry WHERE project_id = $1 AND ${condition} LIMIT ${BATCH})) RETURNING 1`;

const withPathPart = (part: string) => `path = regexp_replace(path, '^(/v1/[^/]+/)[^/]+', '\\1' || ${part})`;

/** The tenant's own calls go. The operator's stay, without the tenant's name or its endpoints' keys. */
async function* eraseFromAudit({ db }: Store, projectId: string, { tenant, endpoint_ids }: Tenant): Pruning {
  yield* deleteRows(db, 'audit_entry', `project_id = $1 AND actor_id = $2 AND actor_type = 'tenant'`, [
    projectId,
    tenant,
  ]);
  const named = [projectId, tenant, aliasOf(tenant)];
  const rewrites: [string, unknown[]][] = [
    [
      rewriteEntries(`resource_id = $3, ${withPathPart('$3')}`, `resource_id = $2 AND path LIKE '/v1/tenants/%'`),
      named,
    ],
    [
      rewriteEntries(
        withPathPart('resource_id'),
        `resource_id = ANY ($2) AND split_part(path, '/', 4) NOT IN ('', resource_id)`,
      ),
      [projectId, endpoint_ids],
    ],
    [
      rewriteEntries(
        `details = jsonb_set(details::jsonb, '{filter}', jsonb_build_object('tenant', $3::text))::json`,
        `resource_id IS NULL AND details -> 'filter' ->> 'tenant' = $2`,
      ),
      named,
    ],
  ];
  for (const [statement, values] of rewrites) yield* untilShort(async () => (await db.query(statement, values)).length);
}

/** An alert's sealed body names the endpoints that it is about. */
async function* eraseAlerts(store: Store, projectId: string, ids: string[]): Pruning {
  const { db, keyring } = store;
  const patterns = ids.map((id) => `%${id}%`);
  yield* deleteRows(db, 'alert_cause', 'project_id = $1 AND subject || facts::text LIKE ANY ($2)', [
    projectId,
    patterns,
  ]);
  for (let cursor: string | undefined; ;) {
    const listing = { projectId, kind: 'alert', cursor, limit: BATCH, columns: 'id, payload' } as const;
    const alerts = await listDeliveries<{ id: string; payload: Buffer }>(db, listing);
    const naming = alerts.flatMap(({ id, payload }) => {
      const { body } = openPayload(keyring, projectId, payload);
      return ids.some((each) => body.includes(each)) ? id : [];
    });
    if (naming.length > 0) await db.transaction((sql) => eraseDeliveries(sql, store, projectId, 'alert', naming));
    yield naming.length;
    if (alerts.length < BATCH) return;
    cursor = alerts.at(-1)!.id;
  }
}

/** A schedule names its endpoint only in its sealed template. */
async function* eraseSchedules({ db, keyring }: Store, projectId: string, ids: string[]): Pruning {
  const page = `SELECT id, template FROM (
      SELECT id, template, sum(octet_length(template)) OVER (ORDER BY id) - octet_length(template) AS before FROM (
        SELECT id, template FROM schedule WHERE project_id = $1 AND api = 'v1' AND kind = 'request' AND id > $2 ORDER BY id LIMIT ${BATCH}
      ) AS next) AS sized WHERE before < ${TEMPLATE_BYTES_PER_STEP} ORDER BY id`;
  for (let after = ''; ;) {
    const schedules = await db.query<{ id: string; template: Buffer }>(page, [projectId, after]);
    if (schedules.length === 0) return;
    const own = schedules.filter(({ template }) =>
      ids.includes((JSON.parse(keyring.openText(template, projectId)) as RequestTemplate).endpoint!),
    );
    if (own.length > 0) await db.query('DELETE FROM schedule WHERE id = ANY ($1)', [own.map(({ id }) => id)]);
    after = schedules.at(-1)!.id;
    yield own.length;
  }
}

export async function* eraseTraces(store: Store, projectId: string, subject: Tenant): Pruning {
  const { db } = store;
  const { tenant, endpoint_ids: ids } = subject;
  // The project's totals keep what the tenant added to them.
  await db.query(`UPDATE stat_change SET tenant = '', endpoint_id = NULL WHERE project_id = $1 AND tenant = $2`, [
    projectId,
    tenant,
  ]);
  yield* deleteRows(db, 'stat', 'project_id = $1 AND tenant = $2', [projectId, tenant]);
  yield* eraseFromAudit(store, projectId, subject);
  if (ids.length === 0) return;
  yield* deleteRows(db, 'endpoint_move', 'endpoint_id = ANY ($1)', [ids]);
  for (const [table, column] of Object.entries({ ...LANE_TABLES, destination_tally: 'origin' }))
    yield* deleteRows(db, table, `project_id = $1 AND ${column} = ANY ($2)`, [projectId, ids.map(laneOfEndpoint)]);
  yield* eraseAlerts(store, projectId, ids);
  yield* eraseSchedules(store, projectId, ids);
}
