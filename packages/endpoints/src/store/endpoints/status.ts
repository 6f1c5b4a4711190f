// The changes of status that a caller makes. None of them touches the endpoint's waiting work, however much there is.
import { WAITING } from '@sendwell/core/delivery/model';
import { conflict } from '@sendwell/core/errors';
import type { OrmTransaction } from '@sendwell/store/db/prisma';
import type { Sql } from '@sendwell/store/db/sql';
import { laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import type { Endpoint, Pauser } from '../../rules/endpoints/model.ts';
import { closeCircuits } from './save.ts';

/** The same as pausing a queue, in the transaction that sets the status. Publish `wakeupsOfQueue` afterwards. */
async function setLanePaused(tx: OrmTransaction, { project_id, id }: Endpoint, paused: boolean, updated_at: Date) {
  const queue = { project_id, name: laneOfEndpoint(id) };
  const data = { paused, updated_at };
  if (paused) await tx.queue.upsert({ where: { project_id_name: queue }, create: { ...queue, ...data }, update: data });
  else await tx.queue.updateMany({ where: { ...queue, paused: true }, data });
}

export async function pauseEndpoint(tx: OrmTransaction, endpoint: Endpoint, by: Pauser, now: Date): Promise<Endpoint> {
  // A deliverer may disable it at any moment, so the status is checked in the write.
  const [paused] = await tx.endpoint.updateManyAndReturn({
    where: { id: endpoint.id, stopped_at: null },
    data: { status: 'paused', paused_by: endpoint.paused_by === 'operator' ? undefined : by, updated_at: now },
  });
  if (!paused) throw conflict('This endpoint is disabled: resume it first');
  await setLanePaused(tx, endpoint, true, now);
  return paused;
}

export async function resumeEndpoint(tx: OrmTransaction, endpoint: Endpoint, now: Date): Promise<Endpoint> {
  await setLanePaused(tx, endpoint, false, now);
  await closeCircuits(tx, endpoint.project_id, [endpoint.id], now);
  return tx.endpoint.update({
    where: { id: endpoint.id },
    data: {
      status: 'active',
      disabled_reason: null,
      stopped_at: null,
      paused_by: null,
      ...(endpoint.status !== 'active' && { failing_since: null, exhausted_since: null, failures: 0 }),
      revision: { increment: 1 },
      updated_at: now,
    },
  });
}

/** Their secrets and their keys go at once. The rows stay until the deliverers have cancelled their work. */
export async function markEndpointsDeleted(tx: OrmTransaction, endpoints: Endpoint[], now: Date): Promise<void> {
  // Its schedules pass to the next endpoint that has this key.
  const keys = endpoints.flatMap(({ id, project_id, key, tenant }) =>
    key === null ? [] : { project_id, endpoint_id: id, key, tenant },
  );
  if (keys.length > 0) await tx.deletedEndpointKey.createMany({ data: keys });
  await tx.endpoint.updateMany({
    where: { id: { in: endpoints.map(({ id }) => id) } },
    data: {
      status: 'deleted',
      stopped_at: now,
      key: null,
      event_types: [],
      credentials: new Uint8Array(),
      revision: { increment: 1 },
    },
  });
}

const WORK_PER_STATUS = 100;

const FIRST_WORK = `
  SELECT id FROM unnest('{${WAITING.join()}}'::delivery_status[]) AS wanted, LATERAL (
    SELECT id FROM work WHERE status = wanted AND status < 'delivering' AND project_id = $1 AND queue = $2 AND origin = $2
    ORDER BY -priority, due_at LIMIT ${WORK_PER_STATUS}
  ) AS waiting
  UNION ALL (SELECT id FROM work WHERE status = 'delivering' AND project_id = $1 AND queue = $2 LIMIT ${WORK_PER_STATUS})`;

/** The ids of as much of an endpoint's unfinished work as one quick step can cancel. */
export async function firstWorkOf(sql: Sql, { project_id, id }: Endpoint): Promise<string[]> {
  return (await sql.query<{ id: string }>(FIRST_WORK, [project_id, laneOfEndpoint(id)])).map((row) => row.id);
}
