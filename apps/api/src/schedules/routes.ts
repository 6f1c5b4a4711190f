import { scheduleTools } from '@sendwell/store/schedules/tools';
import type { ApiContext } from '../context.ts';
import type { Route } from '../http/route.ts';
import { controlRoutes } from './control.ts';
import { readRoutes } from './read.ts';
import { writeRoutes } from './write.ts';

export function scheduleRoutes(context: ApiContext): Route[] {
  const tools = scheduleTools(context.store, context.settings.guard);
  return [writeRoutes, readRoutes, controlRoutes].flatMap((routes) => routes(context, tools));
}
