import { notFound } from '@sendwell/core/errors';
import { validate } from '@sendwell/core/validate';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readJson } from '@sendwell/http/json-body';
import { findQueue, saveQueue, wakeupsOfQueue } from '@sendwell/store/queues/settings';
import { nameUnder, QUEUE_PREFIX, queueInput } from '../protocol/flow.ts';
import { setUpQueues } from '../store/queue-setup.ts';
import { deleteQueue, findQueueWithBacklog, listQueuesUnder, type QueueRow } from '../store/queues.ts';
import type { Cancel } from './messages.ts';
import { viewEach } from './replies.ts';
import { type Call, type Route } from './route.ts';

const viewQueue = (queue: QueueRow) => ({
  name: nameUnder(QUEUE_PREFIX, queue.name),
  parallelism: queue.parallelism,
  lag: queue.backlog.scheduled + queue.backlog.queued + queue.backlog.delivering,
  paused: queue.paused,
  createdAt: queue.created_at.getTime(),
  updatedAt: queue.updated_at.getTime(),
});

const nameOf = ({ param }: Call) => QUEUE_PREFIX + param;

export const queueRoutes = ({ store: { db }, wakeups }: ApiContext, cancel: Cancel): Route[] => [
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
    handle: async ({ project, reserve }) => viewEach(listQueuesUnder(db, reserve, project.id, QUEUE_PREFIX), viewQueue),
  },
  {
    method: 'GET',
    path: 'queues/:name',
    scope: 'read',
    async handle(call) {
      const queue = await findQueueWithBacklog(db, call.project.id, nameOf(call));
      if (!queue) throw notFound('queue');
      return respond(200, viewQueue(queue));
    },
  },
  {
    method: 'DELETE',
    path: 'queues/:name',
    scope: 'manage',
    async handle(call) {
      // Its limits and its pause go last, or its messages would be let loose.
      await cancel(call.project.id, { queueName: [call.param] });
      await deleteQueue(db, call.project.id, nameOf(call));
      wakeups.publish(await wakeupsOfQueue(db, call.project.id, nameOf(call)));
      return respond(200, {});
    },
  },
  ...['pause', 'resume'].map((action): Route => ({
    method: 'POST',
    path: `queues/:name/${action}`,
    scope: 'manage',
    async handle(call) {
      if (!(await findQueue(db, call.project.id, nameOf(call)))) throw notFound('queue');
      await saveQueue(db, call.project.id, nameOf(call), { paused: action === 'pause' });
      wakeups.publish(await wakeupsOfQueue(db, call.project.id, nameOf(call)));
      return respond(200, {});
    },
  })),
];
