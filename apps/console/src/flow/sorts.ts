// Queues, QStash queues, flow-control keys and endpoints are all queues to the engine. This is how they differ for a user.
import type { QueueObject } from '@sendwell/core/queues/schemas';
import { type EndpointLabel, nameOfEndpoint } from '@sendwell/core/requests/directory';
import { laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';

export const SORTS = {
  queue: { noun: 'Queue', tab: 'plain', prefix: '', path: '/queues' },
  qstash_queue: { noun: 'QStash queue', tab: 'qstash', prefix: 'qstash/queue/', path: '/qstash/queues' },
  flow_key: { noun: 'Flow-control key', tab: 'flow-control', prefix: 'qstash/flow/', path: '/qstash/flowControl' },
  endpoint: { noun: 'Endpoint', tab: 'endpoints', prefix: laneOfEndpoint(''), path: '/endpoints' },
};

export type Sort = keyof typeof SORTS;

export const TYPES = Object.keys(SORTS) as Sort[];

/** A row of the Queues page. `name` is what the API of its sort knows it by, which for an endpoint is the id. */
export interface Limited extends QueueObject {
  type: Sort;
  endpoint?: EndpointLabel;
  status?: string;
  pinned?: { parallelism: boolean; rate: boolean };
  rate_used?: number;
}

export const pathOf = ({ type, name }: Pick<Limited, 'type' | 'name'>) =>
  `${SORTS[type].path}/${encodeURIComponent(name)}`;

export const titleOf = ({ name, endpoint }: Limited) => (endpoint ? nameOfEndpoint(endpoint) : name);

/** The row that a delivery's queue stands for. The engine's own queues, such as that of callbacks, have none. */
export function rowOfQueue(queue: string) {
  const type = TYPES.findLast((each) => queue.startsWith(SORTS[each].prefix))!;
  return type === 'queue' && queue.includes('/') ? undefined : { type, name: queue.slice(SORTS[type].prefix.length) };
}
