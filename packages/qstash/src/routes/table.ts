import type { ApiContext } from '@sendwell/http/context';
import { deadRunRoutes } from '../workflow/routes/dlq.ts';
import { eventRoutes } from '../workflow/routes/events.ts';
import { journalRoutes } from '../workflow/routes/journal.ts';
import { runRoutes } from '../workflow/routes/runs.ts';
import { submitRoutes, Submitter } from '../workflow/routes/submit.ts';
import { RunWriter } from '../workflow/routes/writer.ts';
import { dlqRoutes } from './dlq.ts';
import { flowRoutes } from './flow-control.ts';
import { groupRoutes } from './groups.ts';
import { keyRoutes } from './keys.ts';
import { logRoutes } from './logs.ts';
import { messageCanceller, messageRoutes } from './messages.ts';
import { publishRoutes } from './publish.ts';
import { queueRoutes } from './queues.ts';
import type { Route } from './route.ts';
import { scheduleRoutes } from './schedules.ts';

/** All of /v2 that needs a key. Express tries routes in order, so the busiest stand first. */
export function routeTable(context: ApiContext, writer = new RunWriter(context)): Route[] {
  const submitter = new Submitter(context, writer);
  const cancel = messageCanceller(context);
  return [
    ...publishRoutes(context, submitter),
    ...submitRoutes(submitter),
    ...journalRoutes(context),
    ...[runRoutes, eventRoutes, deadRunRoutes].flatMap((routes) => routes(context, writer)),
    ...[messageRoutes, queueRoutes].flatMap((routes) => routes(context, cancel)),
    ...[scheduleRoutes, groupRoutes, dlqRoutes, logRoutes, flowRoutes, keyRoutes].flatMap((routes) => routes(context)),
  ];
}
