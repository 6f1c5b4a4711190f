import { alertRoutes } from './alerts/routes.ts';
import { auditRoutes } from './audit/routes.ts';
import { bulkRoutes } from './bulk/routes.ts';
import type { ApiContext } from './context.ts';
import { deliveryRoutes } from './deliveries/routes.ts';
import { endpointRoutes } from './endpoints/routes.ts';
import { publishRoutes } from './events/publish.ts';
import { eventRoutes } from './events/read.ts';
import { eventTypeRoutes } from './events/types.ts';
import type { AdminRoute, Route } from './http/route.ts';
import { jobRoutes } from './jobs/routes.ts';
import { portalLinkRoutes } from './portal/links.ts';
import { accountRoutes } from './projects/account-routes.ts';
import { projectAdminRoutes } from './projects/admin-routes.ts';
import { queueRoutes } from './queues/routes.ts';
import { changeRoutes } from './requests/change.ts';
import { createRoutes } from './requests/create.ts';
import { payloadRoutes } from './requests/payload.ts';
import { readRoutes } from './requests/read.ts';
import { responseRoutes } from './requests/response.ts';
import { scheduleRoutes } from './schedules/routes.ts';

export interface RouteTable {
  project: Route[];
  admin: AdminRoute[];
}

/** All of /v1. Express tries routes in order, so the busiest stand first. */
export const routeTable = (context: ApiContext): RouteTable => ({
  project: [
    createRoutes,
    publishRoutes,
    jobRoutes,
    readRoutes,
    payloadRoutes,
    responseRoutes,
    changeRoutes,
    bulkRoutes,
    deliveryRoutes,
    scheduleRoutes,
    queueRoutes,
    endpointRoutes,
    eventRoutes,
    eventTypeRoutes,
    portalLinkRoutes,
    accountRoutes,
    alertRoutes,
    auditRoutes,
  ].flatMap((routes) => routes(context)),
  admin: projectAdminRoutes(context),
});
