import type { ApiContext } from '@sendwell/http/context';
import type { Route } from '@sendwell/http/route';
import { scheduleTools } from '@sendwell/store/schedules/tools';
import { previewRoute } from './preview.ts';
import { V1_ONLY } from './scope.ts';
import { sharedScheduleRoutes } from './shared-routes.ts';
import { triggerRoute } from './trigger.ts';
import { writeRoutes } from './write.ts';

export function scheduleRoutes(context: ApiContext): Route[] {
  const tools = scheduleTools(context.store, context.settings.guard);
  return [
    ...writeRoutes(context, tools),
    ...sharedScheduleRoutes(context, tools, { apis: V1_ONLY }),
    previewRoute(tools),
    triggerRoute(context, tools),
  ];
}
