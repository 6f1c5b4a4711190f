import { notFound } from '@sendwell/core/errors';
import { cancelStep } from '@sendwell/http/bulk/actions';
import { type BulkAction, BulkRunner } from '@sendwell/http/bulk/runner';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { commitOnce } from '@sendwell/http/idempotency';
import { readJson } from '@sendwell/http/json-body';
import { TARGETS_PER_PAGE } from '@sendwell/store/bulk/targets';
import type { Database, Sql } from '@sendwell/store/db/sql';
import type { Store } from '@sendwell/store/db/store';
import { wakeupsAfterChange } from '@sendwell/store/deliveries/columns';
import { moveIfWaiting } from '@sendwell/store/deliveries/move';
import { cancelFilter, type MessageFilter, readFilter } from '../protocol/filters.ts';
import { viewMessage } from '../protocol/objects.ts';
import { readMessages } from '../store/read.ts';
import { type Selection, selectMessages } from '../store/select.ts';
import { redactContent } from './redact.ts';
import type { Call, Route } from './route.ts';
import { visibleTo } from './visible.ts';

/** Newest first, so that later publishes are spared and no cancel lets the next of an ordered queue start. */
const cancelAction = (store: Store, projectId: string, filter: MessageFilter): BulkAction => ({
  projectId,
  kind: 'message',
  oldestFirst: false,
  result: ({ count }) => ({ count }),
  async targets({ cursor }) {
    const status: Selection['status'] = ['scheduled', 'queued', 'delivering'];
    const found = await selectMessages(store.db, { projectId, filter, status, cursor, limit: TARGETS_PER_PAGE });
    return found.map(({ id }) => ({ id }));
  },
  apply: cancelStep(store, projectId, 'mark'),
});

/** For a function that uses its database only to open a transaction. It then joins this one. */
const within = (sql: Sql): Pick<Database, 'transaction'> => ({ transaction: (work) => work(sql) });

export async function readOneMessage(
  context: ApiContext,
  { project, reserve }: Pick<Call, 'project' | 'reserve'>,
  id: string,
) {
  const { messages } = await readMessages(context.store, reserve, {
    ...visibleTo(context, project),
    filter: { messageId: [id] },
    limit: 1,
  });
  if (!messages[0]) throw notFound('message');
  return messages[0];
}

/** Cancels the unfinished messages that match, and gives their number. */
export type Cancel = (projectId: string, filter: MessageFilter) => Promise<number>;

export function messageCanceller(context: ApiContext): Cancel {
  const bulk = new BulkRunner(context);
  return (projectId, filter) => bulk.count(cancelAction(context.store, projectId, filter));
}

export function messageRoutes(context: ApiContext, cancel: Cancel): Route[] {
  return [
    {
      method: 'GET',
      path: 'messages/:name',
      scope: 'read',
      handle: async (call) =>
        respond(200, redactContent(viewMessage(await readOneMessage(context, call, call.param)), call.scopes)),
    },
    {
      method: 'POST',
      path: 'messages/:name/retry',
      scope: 'manage',
      handle: ({ project, param: id, idempotency }) =>
        commitOnce(context, idempotency, async (sql) => {
          const moved = await moveIfWaiting(within(sql), { projectId: project.id, kind: 'message', id }, {});
          if (!moved) throw notFound('waiting message');
          return { response: respond(200, { messageId: id }), wakeups: wakeupsAfterChange([moved]) };
        }),
    },
    {
      method: 'DELETE',
      path: 'messages/:name',
      scope: 'manage',
      async handle(call) {
        const cancelled = await cancel(call.project.id, { messageId: [call.param] });
        if (cancelled === 0) await readOneMessage(context, call, call.param);
        return respond(200, { cancelled });
      },
    },
    {
      method: 'DELETE',
      path: 'messages',
      scope: 'manage',
      takes: 'query',
      async handle({ project, query, bytes }) {
        const filter = readFilter(cancelFilter, query, readJson(bytes));
        return respond(200, { cancelled: await cancel(project.id, filter) });
      },
    },
  ];
}
