import { ApiError, notFound } from '@sendwell/core/errors';
import { cancelAction } from '@sendwell/http/bulk/actions';
import { runBulk } from '@sendwell/http/bulk/runner';
import type { ApiContext } from '@sendwell/http/context';
import { moveOne } from '@sendwell/http/deliveries/move';
import { respond } from '@sendwell/http/envelope';
import { readJson } from '@sendwell/http/json-body';
import { cancelFilter, type MessageFilter, readFilter } from '../protocol/filters.ts';
import { viewMessage } from '../protocol/objects.ts';
import { readMessages } from '../store/read.ts';
import { listingOf } from '../store/select.ts';
import { redactContent } from './redact.ts';
import type { Call, Route } from './route.ts';
import { visibleTo } from './visible.ts';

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

export const messageCanceller =
  (context: ApiContext): Cancel =>
  async (projectId, filter) => {
    const matching = await listingOf(context.store.db, { projectId, filter, limit: Infinity });
    const { json } = await runBulk(context, cancelAction(context.store, ['message'], matching));
    return (JSON.parse(json) as { count: number }).count;
  };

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
      async handle(call) {
        const { isRepeat } = await moveOne(context, call, call.param, 'message').catch((error: unknown) => {
          throw error instanceof ApiError && error.code === 'conflict' ? notFound('waiting message') : error;
        });
        return { ...respond(200, { messageId: call.param }), isRepeat };
      },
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
