import { type Queue, viewQueue } from '@sendwell/core/queues/objects';
import type { Sql } from '@sendwell/store/db/sql';
import { queueBacklogs } from '@sendwell/store/queues/backlog';
import { readPaces } from '@sendwell/store/queues/pace';

/** Counts the work of these queues, and gives the function that shows one. Call it inside `inSnapshot`. */
export async function queueViewer(sql: Sql, projectId: string, queues: Queue[], now: number) {
  const names = queues.map((queue) => queue.name);
  const backlogs = await queueBacklogs(sql, projectId, names);
  const paces = await readPaces(sql, projectId, names);
  return (queue: Queue) => viewQueue(queue, backlogs.get(queue.name)!, paces.get(queue.name), now);
}
