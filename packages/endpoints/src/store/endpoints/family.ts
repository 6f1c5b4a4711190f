import { plainQueue, type Queue } from '@sendwell/core/queues/objects';
import type { QueueFamily } from '@sendwell/http/queue-family';
import { endpointOfLane, laneOfEndpoint } from '@sendwell/store/engine/endpoint-lane';
import { QUEUE_COLUMNS } from '@sendwell/store/queues/settings';
import { type Labelled, labelOf } from '../../rules/endpoints/label.ts';

const ENDPOINTS = `
  SELECT id, tenant, key, name, url, status FROM endpoint
  WHERE project_id = $1 AND status <> 'deleted' AND ($2::text IS NULL OR id < $2) AND ($3::text IS NULL OR id = $3)
    AND (name ~ $4 OR key ~ $4 OR url ~ $4 OR tenant ~ $4)
  ORDER BY id DESC LIMIT $5`;

const LIMITS = `SELECT ${QUEUE_COLUMNS} FROM queue WHERE project_id = $1 AND name = ANY ($2)`;

/** Every endpoint has a lane, though only one with limits or a pause has a row in `queue`. */
export const endpointFamily: QueueFamily = {
  type: 'endpoint',
  prefix: laneOfEndpoint(''),
  async list(sql, { projectId, after, name, pattern, limit }) {
    const values = [projectId, after && endpointOfLane(after.name), name, pattern, limit];
    const endpoints = await sql.query<Labelled & { status: string }>(ENDPOINTS, values);
    const lanes = endpoints.map(({ id }) => laneOfEndpoint(id));
    const queues = await sql.query<Queue>(LIMITS, [projectId, lanes]);
    return endpoints.map((endpoint, index) => ({
      ...(queues.find((queue) => queue.name === lanes[index]) ?? plainQueue(lanes[index]!)),
      shown: { name: endpoint.id, endpoint: labelOf(endpoint), status: endpoint.status },
    }));
  },
};
