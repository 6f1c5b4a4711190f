// The writes of an endpoint's settings. Each runs in a transaction that `changeEndpoints` has begun.
import { conflict, invalid } from '@sendwell/core/errors';
import { IdSource } from '@sendwell/core/ids';
import type { QueueSettings } from '@sendwell/core/queues/objects';
import { inTransaction, type Orm, type OrmTransaction, sqlIn } from '@sendwell/store/db/prisma';
import { lockKey } from '@sendwell/store/db/schema';
import type { Store } from '@sendwell/store/db/store';
import { updateRows } from '@sendwell/store/db/update-rows';
import { laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import type { EndpointDefinition } from '../../rules/endpoints/change.ts';
import { type Endpoint, ENDPOINT_PREFIX, openCredentials, sealCredentials } from '../../rules/endpoints/model.ts';
import { type Joining, Room } from './room.ts';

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

const assertRoom = (tx: OrmTransaction, projectId: string, all: Joining[]) =>
  new Room(projectId).admit(sqlIn(tx), all, (_each, field, problem) => {
    throw invalid({ [field]: [problem] });
  });

export interface NewEndpoint extends EndpointDefinition {
  limits: Partial<QueueSettings>;
  from_apply?: boolean;
}

/** Gives their ids. An endpoint without limits gets no row in `queue`. */
export async function insertEndpoints(
  tx: OrmTransaction,
  { keyring, clock }: Tools,
  project_id: string,
  endpoints: NewEndpoint[],
): Promise<string[]> {
  if (endpoints.length === 0) return [];
  await assertRoom(tx, project_id, endpoints);
  const now = new Date(clock.now());
  const rows = endpoints.map(({ settings, credentials, from_apply }) => ({
    ...settings,
    id: ids.next(ENDPOINT_PREFIX, now.getTime()),
    project_id,
    credentials: sealCredentials(keyring, project_id, credentials),
    from_apply,
    created_at: now,
    updated_at: now,
  }));
  const queues = endpoints.flatMap(({ limits }, index) =>
    Object.values(limits).some(Boolean) ? { ...limits, project_id, name: laneOfEndpoint(rows[index]!.id) } : [],
  );
  if (queues.length > 0) await tx.queue.createMany({ data: queues });
  await tx.endpoint.createMany({ data: rows });
  return rows.map(({ id }) => id);
}

export const definitionOf = ({ keyring }: Tools, endpoint: Endpoint): EndpointDefinition => ({
  settings: endpoint,
  credentials: openCredentials(keyring, endpoint),
});

/** What was known of their health no longer holds, so work that their circuit breakers hold may go at once. */
export const closeCircuits = (tx: OrmTransaction, project_id: string, endpointIds: string[], now: Date) =>
  tx.destination.updateMany({
    where: { project_id, origin: { in: endpointIds.map(laneOfEndpoint) }, held_since: { not: null } },
    data: { held_since: null, circuit_changed_at: now },
  });

export interface ChangedEndpoint extends EndpointDefinition {
  before: Endpoint;
}

function effectsOf({ keyring }: Tools, { before, settings, credentials }: ChangedEndpoint) {
  const stored = openCredentials(keyring, before);
  const differs = (part: 'headers' | 'auth' | 'tls' | 'secret' | 'signature') =>
    JSON.stringify(stored[part]) !== JSON.stringify(credentials[part]);
  const [hasMoved, needsNewToken] = [settings.url !== before.url, differs('auth') || differs('tls')];
  const mayBeRepaired = hasMoved || needsNewToken || (['headers', 'secret', 'signature'] as const).some(differs);
  return { id: before.id, url: settings.url, hasMoved, needsNewToken, mayBeRepaired };
}

/** Every attempt that is claimed after the commit uses the new settings. */
export async function updateEndpoints(
  tx: OrmTransaction,
  tools: Tools,
  project_id: string,
  changes: ChangedEndpoint[],
) {
  if (changes.length === 0) return;
  const now = new Date(Math.max(tools.clock.now(), ...changes.map(({ before }) => before.updated_at.getTime() + 1)));
  await assertRoom(tx, project_id, changes);
  const newKeys = changes.flatMap(({ before, settings: { key } }) => (key === null || key === before.key ? [] : key));
  if (newKeys.length > 0 && (await tx.endpoint.count({ where: { project_id, key: { in: newKeys } } })) > 0)
    throw conflict('Another endpoint has this key');

  const effects = changes.map((change) => effectsOf(tools, change));
  const moves = effects.flatMap(({ id, url, hasMoved }) =>
    hasMoved ? { endpoint_id: id, project_id, url, moved_at: now } : [],
  );
  if (moves.length > 0) await tx.endpointMove.createMany({ data: moves });
  const repaired = effects.flatMap(({ id, mayBeRepaired }) => (mayBeRepaired ? id : []));
  if (repaired.length > 0) await closeCircuits(tx, project_id, repaired, now);
  const rows = changes.map(({ before, settings, credentials }, index) => ({
    ...settings,
    id: before.id,
    credentials: sealCredentials(tools.keyring, project_id, credentials),
    ...(effects[index]!.hasMoved && { failing_since: null }),
    ...(effects[index]!.mayBeRepaired && { exhausted_since: null, outage_from: new Date(0), outage_until: now }),
    ...(effects[index]!.needsNewToken && { token_error: null, token_error_since: null }),
    updated_at: now,
  }));
  await updateRows(sqlIn(tx), 'endpoint', ['id'], rows, 'revision = endpoint.revision + 1');
}
