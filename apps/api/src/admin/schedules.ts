import type { AddOn } from '@sendwell/http/add-on';
import type { ApiContext } from '@sendwell/http/context';
import type { Route } from '@sendwell/http/route';
import { lastRunStatuses } from '@sendwell/store/schedules/last-run';
import { scheduleTools } from '@sendwell/store/schedules/tools';
import { sharedScheduleRoutes } from '../schedules/shared-routes.ts';

/** Each API sees only its own schedules. An operator must see all, and how their last runs ended. */
export const consoleScheduleRoutes = (context: ApiContext, addOns: AddOn[]): Route[] =>
  sharedScheduleRoutes(context, scheduleTools(context.store, context.settings.guard), {
    apis: ['v1', ...addOns.flatMap((addOn) => addOn.scheduleApi ?? [])],
    async readExtras(project, schedules) {
      const ids = schedules.map(({ id }) => id);
      const statuses = await lastRunStatuses(context.store.db, project.id, ids);
      return ({ id, kind, url }) => ({ kind, url, last_run_status: statuses.get(id) ?? null });
    },
  });
