import { laneOfEndpoint } from '@sendwell/core/endpoints/lane';
import type { Endpoint } from '@sendwell/core/endpoints/model';
import { plainQueue, type QueueSettings } from '@sendwell/core/queues/objects';
import { findQueue, saveQueue } from '../queues/settings.ts';
import type { Database } from '../sql.ts';

/** Changes the limits of an endpoint's queue. If any differed, it gives their old values: then publish `wakeupsOfQueue`. */
export async function saveLimits(db: Database, { project_id, id }: Endpoint, limits: Partial<QueueSettings>) {
  const name = laneOfEndpoint(id);
  const stored = (await findQueue(db, project_id, name)) ?? plainQueue(name);
  const changed = (Object.keys(limits) as (keyof QueueSettings)[]).filter(
    (column) => limits[column] !== undefined && limits[column] !== stored[column],
  );
  if (changed.length === 0) return undefined;
  await saveQueue(db, project_id, name, limits);
  return Object.fromEntries(changed.map((column) => [column, stored[column]])) as Partial<QueueSettings>;
}
