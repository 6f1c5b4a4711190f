import { isId } from '@sendwell/core/ids';
import type { Keyring } from '@sendwell/core/keyring';
import { plainQueue } from '@sendwell/core/queues/objects';
import { inAnyCase } from '@sendwell/store/db/any-case';
import type { OrmTransaction } from '@sendwell/store/db/prisma';
import { Parameters, type Sql } from '@sendwell/store/db/sql';
import { laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import { type Endpoint, ENDPOINT_PREFIX, openCredentials } from '../../rules/endpoints/model.ts';
import type { EndpointState } from '../../rules/endpoints/objects.ts';
import type { EndpointFilter } from '../../rules/endpoints/schemas.ts';

/** Whose endpoints and events a call may see. In the portal, that is one tenant's. */
export interface Owner {
  project_id: string;
  tenant?: string;
}

/** Keys are the operator's own names, so a tenant can only use ids. */
export async function findEndpoint(prisma: OrmTransaction, owner: Owner, idOrKey: string): Promise<Endpoint | null> {
  const where = { ...owner, status: { not: 'deleted' } };
  if (isId(ENDPOINT_PREFIX, idOrKey)) return prisma.endpoint.findFirst({ where: { ...where, id: idOrKey } });
  return owner.tenant === undefined ? prisma.endpoint.findFirst({ where: { ...where, key: idOrKey } }) : null;
}

/** Newest first, and one more than `limit`. */
export function listEndpoints(sql: Sql, owner: Owner, filter: EndpointFilter): Promise<Endpoint[]> {
  const { tenant = filter.tenant, project_id } = owner;
  const { status, source_id, q, cursor, limit } = filter;
  const parameters = new Parameters();
  const pattern = q && parameters.add(inAnyCase(q));
  const conditions = [
    `project_id = ${parameters.add(project_id)}`,
    status ? `status = ${parameters.add(status)}` : `status <> 'deleted'`,
    tenant && `tenant = ${parameters.add(tenant)}`,
    source_id && `source_id = ${parameters.add(source_id)}`,
    pattern && `(name ~ ${pattern} OR key ~ ${pattern} OR url ~ ${pattern})`,
    cursor && `id < ${parameters.add(cursor)}`,
  ];
  return sql.query<Endpoint>(
    `SELECT * FROM endpoint WHERE ${conditions.filter(Boolean).join(' AND ')}
     ORDER BY id DESC LIMIT ${parameters.add(limit + 1)}`,
    parameters.values,
  );
}

/** Adds their limits and their health to endpoints of one project. */
export async function readStates(
  prisma: OrmTransaction,
  keyring: Keyring,
  endpoints: Endpoint[],
): Promise<EndpointState[]> {
  if (endpoints.length === 0) return [];
  const { project_id } = endpoints[0]!;
  const lanes = endpoints.map(({ id }) => laneOfEndpoint(id));
  const queues = await prisma.queue.findMany({ where: { project_id, name: { in: lanes } } });
  const destinations = await prisma.destination.findMany({ where: { project_id, origin: { in: lanes } } });
  return endpoints.map((endpoint, index) => ({
    endpoint,
    credentials: openCredentials(keyring, endpoint),
    limits: queues.find(({ name }) => name === lanes[index]) ?? plainQueue(lanes[index]!),
    destination: destinations.find(({ origin }) => origin === lanes[index]),
  }));
}
