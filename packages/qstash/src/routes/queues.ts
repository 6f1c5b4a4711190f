import type { ApiContext } from '@sendwell/api/context';
import { respond } from '@sendwell/api/http/envelope';
import { readJson } from '@sendwell/api/http/json-body';
import { conflict, notFound } from '@sendwell/core/errors';
import { validate } from '@sendwell/core/validate';
import { deleteQueueIfIdle, findQueue, saveQueue, wakeupsOfQueue } from '@sendwell/store/queues/settings';
import { nameUnder, QUEUE_PREFIX, queueInput } from '../protocol/flow.ts';
import { setUpQueues } from '../store/queue-setup.ts';
import { findCountedQueue, listNamedQueues, type QueueRow } from '../store/queues.ts';
import { type Call, NAME, type Route } from './route.ts';

const viewQueue = (queue: QueueRow) => ({
  name: nameUnder(QUEUE_PREFIX, queue.name),
  parallelism: queue.parallelism,
  lag: queue.waiting + queue.running,
  paused: queue.paused,
  createdAt: queue.created_at.getTime(),
  updatedAt: queue.updated_at.getTime(),
});

const nameOf = ({ params }: Call) => QUEUE_PREFIX + params[0];

export const queueRoutes = ({ store: { db }, wakeups }: ApiContext): Route[] => [
  {
    method: 'POST',
    path: 'queues',
    scope: 'manage',
    async handle({ project, bytes }) {
      const { queueName, parallelism, paused } = validate(queueInput, readJson(bytes));
      const name = QUEUE_PREFIX + queueName;
      const width = parallelism ? { parallelism, ordered: parallelism === 1 } : {};
      if (!parallelism) await setUpQueues(db, project.id, [{ name }]);
      await saveQueue(db, project.id, name, { ...width, paused: paused ?? undefined });
      wakeups.publish(await wakeupsOfQueue(db, project.id, name));
      return respond(200, {});
    },
  },
  {
    method: 'GET',
    path: 'queues',
    scope: 'read',
    handle: async ({ project }) => respond(200, (await listNamedQueues(db, project.id)).map(viewQueue)),
  },
  {
    method: 'GET',
    path: `queues/${NAME}`,
    scope: 'read',
    async handle(call) {
      const queue = await findCountedQueue(db, call.project.id, nameOf(call));
      if (!queue) throw notFound('queue');
      return respond(200, viewQueue(queue));
    },
  },
  {
    method: 'DELETE',
    path: `queues/${NAME}`,
    scope: 'manage',
    async handle(call) {
      const outcome = await deleteQueueIfIdle(db, call.project.id, nameOf(call));
      if (outcome === 'missing') throw notFound('queue');
      if (outcome === 'busy') throw conflict('This queue has unfinished messages: cancel them first');
      return respond(200, {});
    },
  },
  {
    method: 'POST',
    path: `queues/${NAME}/(pause|resume)`,
    scope: 'manage',
    async handle(call) {
      if (!(await findQueue(db, call.project.id, nameOf(call)))) throw notFound('queue');
      await saveQueue(db, call.project.id, nameOf(call), { paused: call.params[1] === 'pause' });
      wakeups.publish(await wakeupsOfQueue(db, call.project.id, nameOf(call)));
      return respond(200, {});
    },
  },
];
