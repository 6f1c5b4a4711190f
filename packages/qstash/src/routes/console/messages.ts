// Lists of messages. Those of /v2 hold their bodies, and that of /v1 lacks QStash's filters.
import * as field from '@sendwell/core/fields';
import { paging } from '@sendwell/core/paging';
import type { Project } from '@sendwell/core/projects/project';
import { readFilter } from '@sendwell/core/requests/filter';
import { iso } from '@sendwell/core/time';
import type { ApiContext } from '@sendwell/http/context';
import { resolveFilterKeys } from '@sendwell/http/deliveries/filter-keys';
import { readPage } from '@sendwell/http/deliveries/read';
import { respond } from '@sendwell/http/envelope';
import { route } from '@sendwell/http/route';
import { z } from 'zod';
import { LOG_STATES } from '../../protocol/events.ts';
import { nameUnder, QUEUE_PREFIX } from '../../protocol/flow.ts';
import { deadLetters } from '../../store/dlq.ts';
import { withEvents } from '../../store/logs.ts';
import { readMessages } from '../../store/read.ts';
import { listingOf, selectMessages } from '../../store/select.ts';
import { visibleTo } from '../visible.ts';
import { MAX_COUNTED, respondWithIds } from './counted.ts';
import { messageFilter, messageQuery, one, qstashFields } from './filters.ts';
import { responses } from './shared.ts';

export function messageListRoutes(context: ApiContext) {
  const { db } = context.store;

  const dead = (project: Project, query: z.output<typeof messageQuery>) => ({
    ...visibleTo(context, project),
    ...deadLetters(),
    filter: messageFilter(query),
  });

  return [
    route({
      method: 'get',
      path: '/qstash/messages',
      operationId: 'listMessages',
      scope: 'read',
      summary: 'List messages as GET /deliveries does, with the filters of GET /v2/logs as well',
      query: z.looseObject({ ...qstashFields, logged: one(field.word(LOG_STATES)), ...paging('msg') }),
      responses,
      async handle({ project, req, query }) {
        const { limit, cursor, logged, caller_ip, flow_key, path, url_group, queue_name, schedule, ...ofV1 } = query;
        const listing = await listingOf(db, {
          ...visibleTo(context, project),
          filter: messageFilter({ caller_ip, flow_key, path, url_group, queue_name, schedule }),
          ...withEvents(logged),
          cursor,
          limit,
        });
        const filter = readFilter(await resolveFilterKeys(context, project, ofV1));
        const both = { ...listing.filter, ...filter };
        return respond(
          200,
          await readPage(context, { project, req }, { ...listing, kinds: ['message'], filter: both }),
        );
      },
    }),
    route({
      method: 'get',
      path: '/qstash/dlq',
      operationId: 'listDeadMessages',
      scope: 'read',
      summary: 'List the messages in the dead-letter queue, newest first',
      query: messageQuery.extend(paging('msg')),
      responses,
      async handle({ project, reserve, query: { limit, cursor, ...filter } }) {
        const page = await readMessages(context.store, reserve, { ...dead(project, filter), limit, cursor });
        const items = page.messages.map(({ id, url, queue, response_status, created_at }) => ({
          id,
          url,
          queue: nameUnder(QUEUE_PREFIX, queue),
          response_status,
          created_at: iso(created_at),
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
      query: messageQuery,
      responses,
      handle: async ({ project, query }) =>
        respondWithIds(await selectMessages(db, { ...dead(project, query), limit: MAX_COUNTED + 1 })),
    }),
  ];
}
