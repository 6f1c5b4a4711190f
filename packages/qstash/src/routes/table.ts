import type { ApiContext } from '@sendwell/api/context';
import { dlqRoutes } from './dlq.ts';
import { flowRoutes } from './flow-control.ts';
import { groupRoutes } from './groups.ts';
import { keyRoutes } from './keys.ts';
import { logRoutes } from './logs.ts';
import { messageRoutes } from './messages.ts';
import { publishRoutes } from './publish.ts';
import { queueRoutes } from './queues.ts';
import type { Route } from './route.ts';
import { scheduleRoutes } from './schedules.ts';

/** All of /v2 that needs a key. Express tries routes in order, so the busiest stand first. */
export const routeTable = (context: ApiContext): Route[] =>
  [
    publishRoutes,
    messageRoutes,
    queueRoutes,
    scheduleRoutes,
    groupRoutes,
    dlqRoutes,
    logRoutes,
    flowRoutes,
    keyRoutes,
  ].flatMap((routes) => routes(context));
