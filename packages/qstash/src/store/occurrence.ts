import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import type { Sql } from '@sendwell/store/db/sql';
import type { TemplateReader } from '@sendwell/store/schedules/templates';
import { checkFanOut, endpointsOf, messageSpec, queueSetupsOf } from '../protocol/deliveries.ts';
import { messageOf, type MessageTemplate } from '../protocol/schedule.ts';
import { groupsFor } from './groups.ts';
import { setUpQueuesIn } from './queue-setup.ts';

/** What one run of a schedule publishes: nothing if its URL group is gone. Call it in the run's transaction. */
async function messageOccurrence(
  sql: Sql,
  projectId: string,
  template: MessageTemplate,
  now: number,
): Promise<DeliverySpec[]> {
  const message = messageOf(template);
  const endpoints = endpointsOf(message, await groupsFor(sql, projectId, [message])) ?? [];
  checkFanOut([{ message, endpoints }]);
  await setUpQueuesIn(sql, projectId, queueSetupsOf(message));
  return endpoints.map((endpoint) => messageSpec(message, endpoint, { now, latest: now }));
}

export const messageRuns =
  (sql: Sql): TemplateReader =>
  ({ project_id }, template, at) =>
    messageOccurrence(sql, project_id, template as MessageTemplate, at);
