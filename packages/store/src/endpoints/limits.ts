import { laneOfEndpoint } from '@sendwell/core/endpoints/lane';
import type { Endpoint } from '@sendwell/core/endpoints/model';
import { plainQueue, type QueueSettings } from '@sendwell/core/queues/objects';
import { findQueue, saveQueue } from '../queues/settings.ts';
import type { Database } from '../sql.ts';

/** Changes the limits of an endpoint's queue, and tells whether any differed. If so, publish `wakeupsOfQueue`. */
export async function saveLimits(db: Database, { project_id, id }: Endpoint, limits: Partial<QueueSettings>) {
  const name = laneOfEndpoint(id);
  const stored = (await findQueue(db, project_id, name)) ?? plainQueue(name);
  const differs = ([column, value]: [string, unknown]) =>
    value !== undefined && value !== stored[column as keyof QueueSettings];
  if (!Object.entries(limits).some(differs)) return false;
  await saveQueue(db, project_id, name, limits);
  return true;
}
