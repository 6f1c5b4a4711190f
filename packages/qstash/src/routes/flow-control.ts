import { parse as parseQuery } from 'node:querystring';
import { readRateLog, UNUSED_RATE } from '@sendwell/core/queues/rate';
import { SECOND } from '@sendwell/core/time';
import { validate } from '@sendwell/core/validate';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { commitOnce } from '@sendwell/http/idempotency';
import { saveQueue, wakeupsOfQueue } from '@sendwell/store/queues/settings';
import { FLOW_PREFIX, flowKey, flowLimitFields, nameUnder, unpinQuery } from '../protocol/flow.ts';
import { pinFlow, readGlobalParallelism, resetRate, unpinFlow } from '../store/flows.ts';
import { findQueueWithBacklog, listQueuesUnder, type QueueRow } from '../store/queues.ts';
import { viewEach } from './replies.ts';
import type { Call, Route } from './route.ts';

/** A key may hold slashes. */
const KEY = 'flowControl/*key';

const queueOf = ({ param }: Call) => FLOW_PREFIX + validate(flowKey, param, 'flowControlKey');

/** The rate's window slides, so its period begins at the oldest start that still counts. */
export function startsInPeriod(queue: Omit<QueueRow, 'backlog'> | undefined, now: number) {
  const periodMs = queue?.rate_period_ms ?? 0;
  const state = queue?.rate_limit ? readRateLog({ limit: queue.rate_limit, periodMs }, queue.log, now) : UNUSED_RATE;
  const starts = state.starts.filter(([at]) => at + periodMs > now);
  return { count: starts.reduce((sum, [, count]) => sum + count, 0), since: starts[0]?.[0] ?? now };
}

/** A key never used has zeros. */
function viewCounters(queue: QueueRow | undefined, now: number) {
  const starts = startsInPeriod(queue, now);
  return {
    waitListSize: queue ? queue.backlog.scheduled + queue.backlog.queued : 0,
    parallelismMax: queue?.parallelism ?? 0,
    parallelismCount: queue?.backlog.delivering ?? 0,
    rateMax: queue?.rate_limit ?? 0,
    rateCount: starts.count,
    ratePeriod: (queue?.rate_period_ms ?? 0) / SECOND,
    ratePeriodStart: Math.floor(starts.since / SECOND),
    isPaused: queue?.paused ?? false,
    isPinnedParallelism: queue?.pins?.parallelism ?? false,
    isPinnedRate: queue?.pins?.rate ?? false,
  };
}

const viewFlow = (queue: QueueRow, now: number) => ({
  flowControlKey: nameUnder(FLOW_PREFIX, queue.name),
  ...viewCounters(queue, now),
});

export function flowRoutes(context: ApiContext): Route[] {
  const { db, clock } = context.store;
  const action = (name: string, act: (call: Call, queue: string) => Promise<unknown>, takes?: 'query'): Route => ({
    method: 'POST',
    path: `${KEY}/${name}`,
    scope: 'manage',
    takes,
    async handle(call) {
      await act(call, queueOf(call));
      context.wakeups.publish(await wakeupsOfQueue(db, call.project.id, queueOf(call)));
      return respond(200, {});
    },
  });

  const pin = ({ project, query }: Call, queue: string) =>
    pinFlow(db, project.id, queue, validate(flowLimitFields, { ...parseQuery(query) }, 'query'));
  const unpin = ({ project, query }: Call, queue: string) =>
    unpinFlow(db, project.id, queue, validate(unpinQuery, { ...parseQuery(query) }, 'query'));
  const reset = ({ project, idempotency }: Call, queue: string) =>
    commitOnce(context, idempotency, async (sql) => {
      await resetRate(sql, project.id, queue);
      return { response: respond(200, {}) };
    });

  return [
    action('pause', ({ project }, queue) => saveQueue(db, project.id, queue, { paused: true })),
    action('resume', ({ project }, queue) => saveQueue(db, project.id, queue, { paused: false })),
    action('pin', pin, 'query'),
    action('unpin', unpin, 'query'),
    action('resetRate', reset),
    {
      method: 'GET',
      path: 'flowControl',
      scope: 'read',
      handle: async ({ project, reserve }) =>
        viewEach(listQueuesUnder(db, reserve, project.id, FLOW_PREFIX), (queue) => viewFlow(queue, clock.now())),
    },
    {
      method: 'GET',
      path: KEY,
      scope: 'read',
      async handle(call) {
        const queue = await findQueueWithBacklog(db, call.project.id, queueOf(call));
        return respond(200, { flowControlKey: call.param, ...viewCounters(queue, clock.now()) });
      },
    },
    {
      method: 'GET',
      path: 'globalParallelism',
      scope: 'read',
      handle: async ({ project }) => respond(200, await readGlobalParallelism(db, project.id)),
    },
  ];
}
