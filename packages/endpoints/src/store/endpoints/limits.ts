import { plainQueue, type QueueSettings } from '@sendwell/core/queues/objects';
import { type OrmTransaction, sqlIn } from '@sendwell/store/db/prisma';
import { laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import { findQueue, writeQueue } from '@sendwell/store/queues/settings';
import type { Endpoint } from '../../rules/endpoints/model.ts';

/**
 * Changes the limits of an endpoint's queue, if any differ. Call it after the endpoint's own writes, because the project's
 * limited work may wait from here until the commit. No holder of the lock on limits waits for an endpoint's row.
 */
export async function writeLimits(tx: OrmTransaction, { project_id, id }: Endpoint, limits: Partial<QueueSettings>) {
  const [sql, name] = [sqlIn(tx), laneOfEndpoint(id)];
  const stored = (await findQueue(sql, project_id, name)) ?? plainQueue(name);
  const differs = (column: keyof QueueSettings) => limits[column] !== undefined && limits[column] !== stored[column];
  if ((Object.keys(limits) as (keyof QueueSettings)[]).some(differs)) await writeQueue(sql, project_id, name, limits);
}
