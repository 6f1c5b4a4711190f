// /v2 gives its queues, keys and groups whole, and its dead letters with their bodies. The console reads them in pages.
import type { ApiContext } from '@sendwell/api/context';
import { respond } from '@sendwell/api/http/envelope';
import { route } from '@sendwell/api/http/route';
import * as field from '@sendwell/core/fields';
import { MAX_URL_BYTES } from '@sendwell/core/guard';
import { paging, toPage } from '@sendwell/core/paging';
import type { Project } from '@sendwell/core/projects/project';
import { iso } from '@sendwell/core/time';
import { z } from 'zod';
import { FLOW_PREFIX, nameUnder, QUEUE_PREFIX } from '../../protocol/flow.ts';
import { deadLetters } from '../../store/dlq.ts';
import type { Group } from '../../store/groups.ts';
import { type QueueRow, readQueues } from '../../store/queues.ts';
import { readMessages } from '../../store/read.ts';
import { selectMessages } from '../../store/select.ts';
import { viewFlow } from '../flow-control.ts';
import { visibleTo } from '../visible.ts';
import { viewQueue } from '../queues.ts';
import { responses } from './shared.ts';

const PAGE_SIZE = 50;

/** The most that one bulk action covers. */
export const MAX_COUNTED = 10_000;

/** What a bulk action will cover. Give it one row more than `MAX_COUNTED`, if there is one. */
export const respondWithIds = (rows: { id: string }[]) =>
  respond(200, { ids: rows.slice(0, MAX_COUNTED).map(({ id }) => id), has_more: rows.length > MAX_COUNTED });

export const listOf = <Value>(value: Value | undefined) => (value === undefined ? undefined : [value]);

/** The names under the prefix $2 that come after $3 and contain $4. */
const BY_NAME = `starts_with(name, $2) AND name > $2 || $3
  AND strpos(lower(substr(name, length($2) + 1)), lower($4)) > 0 ORDER BY name LIMIT ${PAGE_SIZE + 1}`;

const deadFilter = z.strictObject({
  url: field.text(MAX_URL_BYTES).optional(),
  label: field.key.optional(),
  queue: field.key.optional(),
  response_status: field.integerText(100, 999).optional(),
});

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
      async handle({ project, query: { cursor = '', q = '' } }) {
        const rows = await read(project.id, [prefix, cursor, q]);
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

  const dead = (project: Project, { url, label, queue, response_status }: z.output<typeof deadFilter>) => ({
    ...visibleTo(context, project),
    ...deadLetters(),
    filter: {
      url: listOf(url),
      label: listOf(label),
      queueName: listOf(queue),
      responseStatus: listOf(response_status),
    },
  });

  return [
    byName('queues', 'listQstashQueues', QUEUE_PREFIX, queues, viewQueue),
    byName('flowControl', 'listFlowKeys', FLOW_PREFIX, queues, (queue) => viewFlow(queue, clock.now())),
    byName('topics', 'listGroups', '', groups, ({ name, endpoints }) => ({ name, endpoints })),
    route({
      method: 'get',
      path: '/qstash/dlq',
      operationId: 'listDeadMessages',
      scope: 'read',
      summary: 'List the messages in the dead-letter queue, newest first',
      query: deadFilter.extend(paging('msg')),
      responses,
      async handle({ project, query: { limit, cursor, ...filter } }) {
        const page = await readMessages(context.store, { ...dead(project, filter), limit, cursor });
        const items = page.messages.map(({ id, url, queue, response_status, created_at }) => ({
          id,
          url,
          queue: nameUnder(QUEUE_PREFIX, queue),
          response_status,
          created_at: iso(created_at.getTime()),
        }));
        return respond(200, { items, next_cursor: page.cursor ?? null });
      },
    }),
    route({
      method: 'get',
      path: '/qstash/dlq/ids',
      operationId: 'countDeadMessages',
      scope: 'read',
      summary: 'Name the messages in the dead-letter queue that a bulk action will cover',
      query: deadFilter,
      responses,
      handle: async ({ project, query }) =>
        respondWithIds(await selectMessages(db, { ...dead(project, query), limit: MAX_COUNTED + 1 })),
    }),
  ];
}
