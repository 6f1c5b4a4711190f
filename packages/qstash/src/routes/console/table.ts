import type { ApiContext } from '@sendwell/http/context';
import { Submitter } from '../../workflow/routes/submit.ts';
import type { RunWriter } from '../../workflow/routes/writer.ts';
import type { Route } from '../route.ts';
import { notifyRoutes } from './events.ts';
import { groupListRoute } from './lists.ts';
import { messageListRoutes } from './messages.ts';
import { payloadRoute } from './payload.ts';
import { consoleRunRoutes } from './runs.ts';
import { scheduleFormRoutes } from './schedules.ts';
import { sendRoutes } from './send.ts';
import { sharedRoutes } from './shared.ts';
import { tokenRoute } from './token.ts';

/** All that the console needs for QStash and Workflow. `table` holds the routes of /v2. */
export const consoleRoutes = (context: ApiContext, writer: RunWriter, table: Route[]) => [
  ...consoleRunRoutes(context, writer),
  ...notifyRoutes(context, writer),
  groupListRoute(context),
  ...messageListRoutes(context),
  ...scheduleFormRoutes(context),
  ...sendRoutes(context, new Submitter(context, writer)),
  ...sharedRoutes(context, table),
  payloadRoute(context),
  tokenRoute(context),
];
