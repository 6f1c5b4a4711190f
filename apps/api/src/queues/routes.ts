import { DEFAULT_QUEUE } from '@sendwell/core/delivery/model';
import { conflict, notFound } from '@sendwell/core/errors';
import { queueName } from '@sendwell/core/fields';
import { namePaging, writeCursor } from '@sendwell/core/name-cursor';
import { toPage } from '@sendwell/core/paging';
import { deletedByName } from '@sendwell/core/projects/schemas';
import { limitsOf, plainQueue, type Queue, type QueueSettings } from '@sendwell/core/queues/objects';
import { queueInput, queueObject, queuePage } from '@sendwell/core/queues/schemas';
import { validate } from '@sendwell/core/validate';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { type Call, route, type Route } from '@sendwell/http/route';
import { inSnapshot } from '@sendwell/store/queues/backlog';
import { listQueues } from '@sendwell/store/queues/list-queues';
import { deleteQueueIfIdle, findQueue, saveQueue, wakeupsOfQueue } from '@sendwell/store/queues/settings';
import { destinationRoute } from './destinations.ts';
import { queueViewer } from './view.ts';

type QueueCall = Pick<Call<{ id: string }>, 'project' | 'params'>;

/** The engine's own queues, which have a slash in their names, must look like any other that does not exist. */
function existingName({ params }: QueueCall): string {
  const { data } = queueName.safeParse(params.name);
  if (!data) throw notFound('queue');
  return data;
}

export const queueRoutes = (context: ApiContext): Route[] => {
  const { db, clock } = context.store;

  async function show(projectId: string, queue: Queue) {
    const shown = (await inSnapshot(db, (sql) => queueViewer(sql, projectId, [queue], clock.now())))(queue);
    const hasWork = Object.values(shown.counts).some((count) => count > 0);
    if (!queue.created_at && !hasWork && queue.name !== DEFAULT_QUEUE) throw notFound('queue');
    return respond(200, shown);
  }

  async function save({ project, params }: QueueCall, changes: Partial<QueueSettings>) {
    const name = validate(queueName, params.name, 'name');
    const queue = await saveQueue(db, project.id, name, changes);
    context.wakeups.publish(await wakeupsOfQueue(db, project.id, name));
    return show(project.id, queue);
  }

  return [
    route({
      method: 'get',
      path: '/queues',
      operationId: 'listQueues',
      scope: 'read',
      summary: 'List the queues that have settings, newest first, and then those that only have unfinished work',
      query: namePaging,
      responses: { 200: queuePage },
      handle: ({ project, query: { limit, cursor } }) =>
        inSnapshot(db, async (sql) => {
          const queues = await listQueues(sql, project.id, cursor, limit + 1);
          const view = await queueViewer(sql, project.id, queues.slice(0, limit), clock.now());
          return respond(200, toPage(queues, limit, view, writeCursor));
        }),
    }),
    route({
      method: 'get',
      path: '/queues/:name',
      operationId: 'getQueue',
      scope: 'read',
      summary: 'Show a queue with its backlog',
      responses: { 200: queueObject },
      async handle(call) {
        const name = existingName(call);
        return show(call.project.id, (await findQueue(db, call.project.id, name)) ?? plainQueue(name));
      },
    }),
    route({
      method: 'put',
      path: '/queues/:name',
      operationId: 'putQueue',
      scope: 'manage',
      summary: "Set a queue's limits. What is omitted is kept, and null clears",
      body: queueInput,
      responses: { 200: queueObject },
      handle: (call) => save(call, limitsOf(call.body)),
    }),
    route({
      method: 'delete',
      path: '/queues/:name',
      operationId: 'deleteQueue',
      scope: 'manage',
      summary: 'Delete the settings of a queue that has no unfinished work',
      responses: { 200: deletedByName },
      async handle(call) {
        const name = existingName(call);
        const outcome = await deleteQueueIfIdle(db, call.project.id, name);
        if (outcome === 'busy') throw conflict('This queue has unfinished work: let it finish, or cancel it');
        if (outcome === 'missing') throw notFound('queue');
        return respond(200, { name, deleted: true });
      },
    }),
    route({
      method: 'post',
      path: '/queues/:name/pause',
      operationId: 'pauseQueue',
      scope: 'manage',
      summary: 'Start no more attempts. Those under way finish, and new work is still accepted',
      responses: { 200: queueObject },
      handle: (call) => save(call, { paused: true }),
    }),
    route({
      method: 'post',
      path: '/queues/:name/resume',
      operationId: 'resumeQueue',
      scope: 'manage',
      summary: 'Resume a paused queue',
      responses: { 200: queueObject },
      async handle(call) {
        const name = existingName(call);
        const hasSettings = await findQueue(db, call.project.id, name);
        return hasSettings ? save(call, { paused: false }) : show(call.project.id, plainQueue(name));
      },
    }),
    destinationRoute(context),
  ];
};
