import * as field from '@sendwell/core/fields';
import { namePaging, writeCursor } from '@sendwell/core/name-cursor';
import { toPage } from '@sendwell/core/paging';
import type { AddOn } from '@sendwell/http/add-on';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import type { FamilyMember, QueueFamily } from '@sendwell/http/queue-family';
import { route } from '@sendwell/http/route';
import { inAnyCase } from '@sendwell/store/db/any-case';
import { inSnapshot } from '@sendwell/store/queues/backlog';
import { listQueues } from '@sendwell/store/queues/list-queues';
import { z } from 'zod';
import { queueViewer } from './view.ts';

const exactly = (text: string) => `^${text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')}$`;

const plainQueues: QueueFamily = {
  type: 'queue',
  prefix: '',
  async list(sql, { projectId, after, limit, pattern, name }) {
    const queues = await listQueues(sql, projectId, after, limit, name ? exactly(name) : pattern);
    return queues.map((queue) => ({ ...queue, shown: { name: queue.name } }));
  },
};

/** For the console: all that can be limited or paused, one family after the other. */
export function limitsRoute({ store: { db, clock } }: ApiContext, addOns: AddOn[]) {
  // Endpoints are listed whether or not they have limits, so they go last.
  const all = [plainQueues, ...addOns.toReversed().flatMap((addOn) => addOn.queueFamilies ?? [])];
  return route({
    method: 'get',
    path: '/limits',
    operationId: 'listLimits',
    scope: 'read',
    summary: 'List the queues of every sort, with their limits and backlogs',
    query: namePaging.extend({
      type: z.enum(all.map(({ type }) => type)).optional(),
      q: field.key.optional(),
      name: field.key.optional(),
    }),
    responses: { 200: z.unknown() },
    handle: ({ project, query: { limit, cursor, type, q = '', name } }) =>
      inSnapshot(db, async (sql) => {
        const first = cursor ? all.findLastIndex(({ prefix }) => cursor.name.startsWith(prefix)) : 0;
        const rows: FamilyMember<{ type: string }>[] = [];
        for (const family of all.slice(first).filter((each) => !type || each.type === type)) {
          if (rows.length > limit) break;
          const after = family === all[first] ? cursor : undefined;
          const search = { projectId: project.id, after, pattern: inAnyCase(q), name, limit: limit + 1 - rows.length };
          for (const row of await family.list(sql, search))
            rows.push({ ...row, shown: { ...row.shown, type: family.type } });
        }
        const view = await queueViewer(sql, project.id, rows.slice(0, limit), clock.now());
        const cursorOf = (row: FamilyMember) => writeCursor({ rank: row.rank ?? 0, name: row.name });
        return respond(
          200,
          toPage(rows, limit, (row) => ({ ...view(row), ...row.shown }), cursorOf),
        );
      }),
  });
}
