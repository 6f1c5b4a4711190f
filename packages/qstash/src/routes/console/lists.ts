// /v2 gives its queues, keys and groups whole. The console reads them in pages.
import * as field from '@sendwell/core/fields';
import { toPage } from '@sendwell/core/paging';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readReserved } from '@sendwell/http/reserve';
import { route } from '@sendwell/http/route';
import { z } from 'zod';
import { FLOW_PREFIX, nameUnder, QUEUE_PREFIX } from '../../protocol/flow.ts';
import type { Group } from '../../store/groups.ts';
import { type QueueRow, readQueues } from '../../store/queues.ts';
import { viewFlow } from '../flow-control.ts';
import { viewQueue } from '../queues.ts';
import { sizeOfJson } from '../reserving.ts';
import { responses } from './shared.ts';

const PAGE_SIZE = 50;

/** The names under the prefix $2 that come after $3 and contain $4. */
const BY_NAME = `starts_with(name, $2) AND name > $2 || $3
  AND strpos(lower(substr(name, length($2) + 1)), lower($4)) > 0 ORDER BY name LIMIT ${PAGE_SIZE + 1}`;

export function listRoutes(context: ApiContext) {
  const { db, clock } = context.store;

  const byName = <Row extends { name: string }>(
    path: string,
    operationId: string,
    prefix: string,
    read: (projectId: string, values: string[]) => Promise<Row[]>,
    view: (row: Row) => object,
  ) =>
    route({
      method: 'get',
      path: `/qstash/${path}`,
      operationId,
      scope: 'read',
      summary: `A page of GET /v2/${path}`,
      query: z.strictObject({ cursor: field.key.optional(), q: field.key.optional() }),
      responses,
      async handle({ project, reserve, query: { cursor = '', q = '' } }) {
        const rows = await readReserved(reserve, () => read(project.id, [prefix, cursor, q]), sizeOfJson);
        return respond(
          200,
          toPage(rows, PAGE_SIZE, view, ({ name }) => nameUnder(prefix, name)!),
        );
      },
    });

  const queues = (projectId: string, values: string[]): Promise<QueueRow[]> =>
    readQueues(db, projectId, BY_NAME, values);
  const groups = (projectId: string, values: string[]) =>
    db.query<Group>(`SELECT * FROM qstash_group WHERE project_id = $1 AND ${BY_NAME}`, [projectId, ...values]);

  return [
    byName('queues', 'listQstashQueues', QUEUE_PREFIX, queues, viewQueue),
    byName('flowControl', 'listFlowKeys', FLOW_PREFIX, queues, (queue) => viewFlow(queue, clock.now())),
    byName('topics', 'listGroups', '', groups, ({ name, endpoints }) => ({ name, endpoints })),
  ];
}
