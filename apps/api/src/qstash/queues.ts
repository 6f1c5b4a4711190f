import { conflict, notFound } from '@sendwell/core/errors';
import { nameUnder, QUEUE_PREFIX, queueInput } from '@sendwell/core/qstash/flow';
import { validate } from '@sendwell/core/validate';
import {
  deleteIfEmpty,
  findQueue,
  listNamedQueues,
  type QueueRow,
  saveNamedQueue,
} from '@sendwell/store/qstash/queues';
import type { ApiContext } from '../context.ts';
import { answer } from '../http/envelope.ts';
import { readJson } from '../http/json-body.ts';
import { type Call, NAME, type Route } from './route.ts';

const viewQueue = (queue: QueueRow) => ({
  name: nameUnder(QUEUE_PREFIX, queue.name),
  parallelism: queue.parallelism,
  lag: queue.waiting + queue.running,
  paused: queue.paused,
  createdAt: queue.created_at.getTime(),
  updatedAt: queue.updated_at.getTime(),
});

export function queueRoutes({ store: { db } }: ApiContext): Route[] {
  async function existing({ project, params: [name] }: Call) {
    const queue = await findQueue(db, project.id, QUEUE_PREFIX + name);
    if (!queue) throw notFound('queue');
    return queue;
  }

  return [
    {
      method: 'POST',
      path: 'queues',
      async handle({ project, bytes }) {
        const { queueName, ...settings } = validate(queueInput, readJson(bytes));
        await saveNamedQueue(db, project.id, QUEUE_PREFIX + queueName, settings);
        return answer(200, {});
      },
    },
    {
      method: 'GET',
      path: 'queues',
      handle: async ({ project }) => answer(200, (await listNamedQueues(db, project.id)).map(viewQueue)),
    },
    { method: 'GET', path: `queues/${NAME}`, handle: async (call) => answer(200, viewQueue(await existing(call))) },
    {
      method: 'DELETE',
      path: `queues/${NAME}`,
      async handle(call) {
        const { name } = await existing(call);
        if (await deleteIfEmpty(db, call.project.id, name)) return answer(200, {});
        throw conflict('This queue has unfinished messages: cancel them first');
      },
    },
    {
      method: 'POST',
      path: `queues/${NAME}/(pause|resume)`,
      async handle(call) {
        const { name } = await existing(call);
        await saveNamedQueue(db, call.project.id, name, { paused: call.params[1] === 'pause' });
        return answer(200, {});
      },
    },
  ];
}
