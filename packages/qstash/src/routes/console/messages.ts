// Lists of messages. Those of /v2 hold their bodies, and that of /v1 lacks QStash's filters.
import * as field from '@sendwell/core/fields';
import { paging } from '@sendwell/core/paging';
import { readFilter } from '@sendwell/core/requests/filter';
import type { ApiContext } from '@sendwell/http/context';
import { resolveFilterKeys } from '@sendwell/http/deliveries/filter-keys';
import { readPage } from '@sendwell/http/deliveries/read';
import { respond } from '@sendwell/http/envelope';
import { route } from '@sendwell/http/route';
import { z } from 'zod';
import { LOG_STATES } from '../../protocol/events.ts';
import { deadLetters } from '../../store/dlq.ts';
import { withEvents } from '../../store/logs.ts';
import { listingOf, selectMessages } from '../../store/select.ts';
import { visibleTo } from '../visible.ts';
import { MAX_COUNTED, respondWithIds } from './counted.ts';
import { messageFilter, messageQuery, one, qstashFields } from './filters.ts';
import { responses } from './shared.ts';

export function messageListRoutes(context: ApiContext) {
  const { db } = context.store;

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
      path: '/qstash/dlq/ids',
      operationId: 'countDeadMessages',
      scope: 'read',
      summary: 'Name the messages in the dead-letter queue that a bulk action will cover',
      query: messageQuery,
      responses,
      async handle({ project, query }) {
        const dead = { ...visibleTo(context, project), ...deadLetters(), filter: messageFilter(query) };
        return respondWithIds(await selectMessages(db, { ...dead, limit: MAX_COUNTED + 1 }));
      },
    }),
  ];
}
