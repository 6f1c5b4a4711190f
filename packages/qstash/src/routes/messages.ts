import type { ApiContext } from '@sendwell/api/context';
import { respond } from '@sendwell/api/http/envelope';
import { readJson } from '@sendwell/api/http/json-body';
import { notFound } from '@sendwell/core/errors';
import { historyCutoff, type Project } from '@sendwell/core/projects/project';
import { cancelDeliveries } from '@sendwell/store/deliveries/cancel';
import { wakeupsAfterChange } from '@sendwell/store/deliveries/columns';
import { moveIfWaiting } from '@sendwell/store/deliveries/move';
import { cancelFilter, type MessageFilter, readFilter } from '../protocol/filters.ts';
import { viewMessage } from '../protocol/objects.ts';
import { readMessages } from '../store/read.ts';
import { selectMessages } from '../store/select.ts';
import { redactContent } from './redact.ts';
import { NAME, type Route } from './route.ts';

const CANCELS_PER_STEP = 1000;

/** The project's messages within its plan's history. */
export const visibleTo = ({ store }: ApiContext, project: Project) => ({
  projectId: project.id,
  cutoff: historyCutoff(project, store.clock.now()),
});

/** Newest first, so that later publishes are spared and no cancel lets the next of an ordered queue start. */
async function cancelMessages(
  { store, wakeups }: ApiContext,
  projectId: string,
  filter: MessageFilter,
): Promise<number> {
  let cancelled = 0;
  let ids: string[] = [];
  do {
    const found = await selectMessages(store.db, {
      projectId,
      filter,
      status: ['scheduled', 'queued', 'delivering'],
      cursor: ids.at(-1),
      limit: CANCELS_PER_STEP,
    });
    ids = found.map((each) => each.id);
    const step = await store.db.transaction((sql) =>
      cancelDeliveries(sql, store.factory, { projectId, ids, reason: 'cancelled-by-admin', running: 'mark' }),
    );
    wakeups.publish(step.wakeups);
    cancelled += step.rows.length;
  } while (ids.length === CANCELS_PER_STEP);
  return cancelled;
}

export function messageRoutes(context: ApiContext): Route[] {
  const { store, wakeups } = context;

  async function readOne(project: Project, id: string) {
    const { messages } = await readMessages(store, {
      ...visibleTo(context, project),
      filter: { messageId: [id] },
      limit: 1,
    });
    if (!messages[0]) throw notFound('message');
    return messages[0];
  }

  return [
    {
      method: 'GET',
      path: `messages/${NAME}`,
      scope: 'read',
      handle: async ({ project, scopes, params: [id] }) =>
        respond(200, redactContent(viewMessage(await readOne(project, id)), scopes)),
    },
    {
      method: 'POST',
      path: `messages/${NAME}/retry`,
      scope: 'manage',
      async handle({ project, params: [id] }) {
        const moved = await moveIfWaiting(store.db, { projectId: project.id, kind: 'message', id }, {});
        if (!moved) throw notFound('waiting message');
        wakeups.publish(wakeupsAfterChange([moved]));
        return respond(200, { messageId: id });
      },
    },
    {
      method: 'DELETE',
      path: `messages/${NAME}`,
      scope: 'manage',
      async handle({ project, params: [id] }) {
        const cancelled = await cancelMessages(context, project.id, { messageId: [id] });
        if (cancelled === 0) await readOne(project, id);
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
        return respond(200, { cancelled: await cancelMessages(context, project.id, filter) });
      },
    },
  ];
}
