// The console cannot call /v2, which takes only API keys. It gets the same handlers for queues and URL groups.
import type { ApiContext } from '@sendwell/api/context';
import { respond } from '@sendwell/api/http/envelope';
import { route } from '@sendwell/api/http/route';
import { z } from 'zod';
import { groupRoutes } from './groups.ts';
import { queueRoutes } from './queues.ts';
import type { Route } from './route.ts';

/** The audit shows these names. A route without one is left out. */
const OPERATION_IDS: Record<string, string> = {
  'GET queues': 'listQstashQueues',
  'POST queues': 'saveQstashQueue',
  'DELETE queues/:name': 'deleteQstashQueue',
  'POST queues/:name/pause': 'pauseQstashQueue',
  'POST queues/:name/resume': 'resumeQstashQueue',
  'GET topics': 'listGroups',
  'DELETE topics/:name': 'deleteGroup',
  'POST topics/:name/endpoints': 'addToGroup',
  'DELETE topics/:name/endpoints': 'removeFromGroup',
};

const forConsole = (original: Route, operationId: string) =>
  route({
    method: original.method.toLowerCase() as Lowercase<Route['method']>,
    path: `/qstash/${original.path}`,
    operationId,
    scope: original.scope,
    summary: `The same as ${original.method} /v2/${original.path}`,
    // The handler checks the body.
    body: z.looseObject({}),
    responses: { 200: z.unknown() },
    async handle(call) {
      const reply = await original.handle({ ...call, params: [call.params.name!, ''], query: '', destination: '' });
      if ('json' in reply) return reply;
      const items = [];
      for await (const item of reply) items.push(item);
      return respond(200, items);
    },
  });

export const consoleSetupRoutes = (context: ApiContext) =>
  [...queueRoutes(context), ...groupRoutes(context)].flatMap((original) => {
    const operationId = OPERATION_IDS[`${original.method} ${original.path}`];
    return operationId ? forConsole(original, operationId) : [];
  });
