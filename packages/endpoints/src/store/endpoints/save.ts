// The writes of an endpoint's settings. Each runs in a transaction that `changeEndpoints` has begun.
import { conflict, invalid } from '@sendwell/core/errors';
import { IdSource } from '@sendwell/core/ids';
import type { QueueSettings } from '@sendwell/core/queues/objects';
import { laneOfEndpoint } from '@sendwell/core/requests/directory';
import { inTransaction, type Orm, type OrmTransaction } from '@sendwell/store/db/prisma';
import { lockKey } from '@sendwell/store/db/schema';
import type { Store } from '@sendwell/store/db/store';
import type { EndpointDefinition } from '../../rules/endpoints/change.ts';
import {
  type Endpoint,
  ENDPOINT_PREFIX,
  type EndpointSettings,
  MAX_ENDPOINTS_PER_TENANT,
  MAX_SUBSCRIBERS_WITHOUT_TENANT,
  openCredentials,
  sealCredentials,
} from '../../rules/endpoints/model.ts';
import { MAX_ENDPOINTS_PER_SOURCE } from '../../rules/sources/model.ts';

type Tools = Pick<Store, 'keyring' | 'clock'>;

const ids = new IdSource();

export const endpointsLock = (projectId: string) => `endpoints ${projectId}`;

/** One project's endpoints change one at a time, which keeps their keys unique and their number within its limit. */
export const changeEndpoints = <Result>(
  prisma: Orm,
  projectId: string,
  work: (tx: OrmTransaction) => Promise<Result>,
) =>
  inTransaction(prisma, async (tx) => {
    await tx.$executeRawUnsafe(`SELECT pg_advisory_xact_lock(${lockKey('$1')})`, endpointsLock(projectId));
    return work(tx);
  });

async function assertRoom(tx: OrmTransaction, project_id: string, settings: EndpointSettings, before?: Endpoint) {
  const { tenant, source_id, event_types } = settings;
  if (source_id) {
    const where = { project_id, source_id, status: { not: 'deleted' } };
    if (!before && (await tx.endpoint.count({ where })) >= MAX_ENDPOINTS_PER_SOURCE)
      throw invalid({ source: [`A source has at most ${MAX_ENDPOINTS_PER_SOURCE} endpoints`] });
  } else if (tenant && !before) {
    const count = await tx.endpoint.count({ where: { project_id, tenant, status: { not: 'deleted' } } });
    if (count >= MAX_ENDPOINTS_PER_TENANT)
      throw invalid({ tenant: [`A tenant has at most ${MAX_ENDPOINTS_PER_TENANT} endpoints`] });
  } else if (!tenant && event_types.length > 0 && !before?.event_types.length) {
    const count = await tx.endpoint.count({
      where: { project_id, tenant, source_id, NOT: { event_types: { isEmpty: true } } },
    });
    if (count >= MAX_SUBSCRIBERS_WITHOUT_TENANT) {
      const problem = `At most ${MAX_SUBSCRIBERS_WITHOUT_TENANT} endpoints without a tenant can receive events`;
      throw invalid({ event_types: [problem] });
    }
  }
}

/** An endpoint without limits gets no row in `queue`. */
export async function insertEndpoint(
  tx: OrmTransaction,
  { keyring, clock }: Tools,
  project_id: string,
  { settings, credentials }: EndpointDefinition,
  limits: Partial<QueueSettings>,
): Promise<Endpoint> {
  await assertRoom(tx, project_id, settings);
  const now = new Date(clock.now());
  const id = ids.next(ENDPOINT_PREFIX, now.getTime());
  if (Object.values(limits).some(Boolean))
    await tx.queue.createMany({ data: { ...limits, project_id, name: laneOfEndpoint(id) } });
  const sealed = sealCredentials(keyring, project_id, credentials);
  return tx.endpoint.create({
    data: { ...settings, id, project_id, credentials: sealed, created_at: now, updated_at: now },
  });
}

export const definitionOf = ({ keyring }: Tools, endpoint: Endpoint): EndpointDefinition => ({
  settings: endpoint,
  credentials: openCredentials(keyring, endpoint),
});

/** What was known of the endpoint's health no longer holds, so work that its circuit breaker holds may go at once. */
export const closeCircuit = (tx: OrmTransaction, { project_id, id }: Endpoint, now: Date) =>
  tx.destination.updateMany({
    where: { project_id, origin: laneOfEndpoint(id), held_since: { not: null } },
    data: { held_since: null, circuit_changed_at: now },
  });

/** Refuses settings that the project's other endpoints rule out. */
async function assertMayUpdate(tx: OrmTransaction, before: Endpoint, settings: EndpointSettings): Promise<void> {
  const { project_id } = before;
  const { key } = settings;
  await assertRoom(tx, project_id, settings, before);
  if (key !== null && key !== before.key && (await tx.endpoint.count({ where: { project_id, key } })) > 0)
    throw conflict('Another endpoint has this key');
}

/** Every attempt that is claimed after the commit uses the new settings. */
export async function updateEndpoint(
  tx: OrmTransaction,
  tools: Tools,
  before: Endpoint,
  { settings, credentials }: EndpointDefinition,
): Promise<Endpoint> {
  const { id, project_id } = before;
  const { url } = settings;
  const now = new Date(Math.max(tools.clock.now(), before.updated_at.getTime() + 1));
  await assertMayUpdate(tx, before, settings);

  const stored = openCredentials(tools.keyring, before);
  const differs = (part: 'headers' | 'auth' | 'tls' | 'secret' | 'signature') =>
    JSON.stringify(stored[part]) !== JSON.stringify(credentials[part]);
  const [hasMoved, needsNewToken] = [url !== before.url, differs('auth') || differs('tls')];
  if (hasMoved) await tx.endpointMove.createMany({ data: { endpoint_id: id, project_id, url, moved_at: now } });
  const mayBeRepaired = hasMoved || needsNewToken || (['headers', 'secret', 'signature'] as const).some(differs);
  if (mayBeRepaired) await closeCircuit(tx, before, now);
  return tx.endpoint.update({
    where: { id },
    data: {
      ...settings,
      credentials: sealCredentials(tools.keyring, project_id, credentials),
      revision: { increment: 1 },
      failing_since: hasMoved ? null : undefined,
      ...(mayBeRepaired && { exhausted_since: null, outage_from: new Date(0), outage_until: now }),
      ...(needsNewToken && { token_error: null, token_error_since: null }),
      updated_at: now,
    },
  });
}
