import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { checkFanOut, endpointsOf, queueSetupsOf, messageSpec } from '@sendwell/core/qstash/message';
import { messageOf, type MessageTemplate } from '@sendwell/core/qstash/schedule';
import type { Sql } from '../sql.ts';
import { setUpQueuesIn } from './queue-setup.ts';
import { groupsFor } from './groups.ts';

/** What one run of a schedule publishes: nothing if its URL group is gone. Call it in the run's transaction. */
export async function messageOccurrence(
  sql: Sql,
  projectId: string,
  template: MessageTemplate,
  now: number,
): Promise<DeliverySpec[]> {
  const message = messageOf(template);
  const endpoints = endpointsOf(message, await groupsFor(sql, projectId, [message])) ?? [];
  checkFanOut([{ message, endpoints }]);
  await setUpQueuesIn(sql, projectId, queueSetupsOf(message));
  return endpoints.map((endpoint) => messageSpec(message, endpoint, now));
}
