import { alertsWith } from '@sendwell/core/alerts/built-in';
import { statsFilter } from '@sendwell/core/projects/stats';
import { type Webhook, webhooksWith } from '@sendwell/core/requests/webhooks';
import type { AddOn } from '@sendwell/http/add-on';
import type { ApiContext } from '@sendwell/http/context';
import type { AdminRoute, Route } from '@sendwell/http/route';
import { statsRoute } from '@sendwell/http/stats';
import { alertRoutes } from './alerts/routes.ts';
import { applyRoute } from './apply/route.ts';
import { auditRoutes } from './audit/routes.ts';
import { actionRoutes } from './deliveries/action-routes.ts';
import { bulkRoutes } from './deliveries/bulk-routes.ts';
import { deliveryRoutes } from './deliveries/routes.ts';
import { jobRoutes } from './jobs/routes.ts';
import { accountRoutes } from './projects/account-routes.ts';
import { projectAdminRoutes } from './projects/admin-routes.ts';
import { queueRoutes } from './queues/routes.ts';
import { queueSection } from './queues/section.ts';
import { createRoutes } from './requests/create.ts';
import { payloadRoutes } from './requests/payload.ts';
import { readRoutes } from './requests/read.ts';
import { responseRoutes } from './requests/response.ts';
import { scheduleRoutes } from './schedules/routes.ts';
import { scheduleSection } from './schedules/section.ts';

export interface RouteTable {
  project: Route[];
  admin: AdminRoute[];
  webhooks: Record<string, Webhook>;
}

/** All of /v1. Express tries routes in order, so the busiest stand first. */
export const routeTable = (context: ApiContext, addOns: AddOn[]): RouteTable => ({
  project: [
    createRoutes,
    jobRoutes,
    () => addOns.flatMap((addOn) => addOn.routes?.(context) ?? []),
    readRoutes,
    payloadRoutes,
    responseRoutes,
    actionRoutes,
    bulkRoutes,
    deliveryRoutes,
    scheduleRoutes,
    queueRoutes,
    accountRoutes,
    () => statsRoute(context, statsFilter),
    alertRoutes,
    auditRoutes,
    () => applyRoute(context, [queueSection, ...addOns.flatMap((addOn) => addOn.sections ?? []), scheduleSection]),
  ].flatMap((routes) => routes(context)),
  admin: projectAdminRoutes(context),
  webhooks: addOns.reduce((all, addOn) => ({ ...all, ...addOn.webhooks }), webhooksWith(alertsWith(addOns))),
});
