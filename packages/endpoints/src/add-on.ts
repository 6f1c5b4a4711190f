import type { AddOn, Services } from '@sendwell/http/add-on';
import { endpointRoutes } from './routes/endpoints/routes.ts';
import { endpointSection } from './routes/endpoints/section.ts';
import { publishRoutes } from './routes/events/publish.ts';
import { eventRoutes } from './routes/events/read.ts';
import { eventTypeSection } from './routes/events/type-section.ts';
import { eventTypeRoutes } from './routes/events/types.ts';
import { portalLinkRoutes } from './routes/portal/links.ts';
import { mountPortal } from './routes/portal/mount.ts';
import { sourceLookup } from './routes/sources/lookup.ts';
import { mountSources } from './routes/sources/receive.ts';
import { sourceRoutes } from './routes/sources/routes.ts';
import { sourceSection } from './routes/sources/section.ts';
import { eraseRoutes } from './routes/tenants/erase.ts';
import { eventWebhook } from './rules/events/webhook.ts';
import { EndpointHealth } from './sending/health.ts';
import { bringRetriesForward } from './sending/outages.ts';
import { endpointPolicy } from './sending/policy.ts';
import { ENDPOINT_ALERTS } from './store/alerts.ts';
import { endpointFamily } from './store/endpoints/family.ts';
import { endStoppedWork } from './sending/stopped.ts';
import { readLabels } from './store/endpoints/labels.ts';
import { pruneEndpoints } from './store/endpoints/prune.ts';
import { findTargets, followTarget } from './store/endpoints/targets.ts';
import { eventTable } from './store/events/retention.ts';
import { LOCATORS } from './store/locators.ts';
import { endpointsEraser } from './store/tenants/erase.ts';

/** Endpoints, events, sources and the portal. */
export function endpointsAddOn(services: Services): AddOn {
  const health = new EndpointHealth(services);
  const sources = sourceLookup(services.store);
  return {
    policies: { endpoint: endpointPolicy(services, health) },
    directory: { find: findTargets, follow: followTarget, labels: readLabels },
    alerts: ENDPOINT_ALERTS,
    routes: (context) => [
      ...[publishRoutes, endpointRoutes, eventRoutes, eventTypeRoutes, portalLinkRoutes, eraseRoutes].flatMap(
        (routes) => routes(context),
      ),
      ...sourceRoutes(context, sources),
    ],
    sections: [eventTypeSection, sourceSection(sources), endpointSection],
    webhooks: { event: eventWebhook },
    mount(context, app) {
      mountSources(context, app, sources);
      mountPortal(context, app);
      return [];
    },
    queueFamilies: [endpointFamily],
    locators: LOCATORS,
    writeSteps: { endpointHealth: () => health.write() },
    endSteps: (engine) => ({
      stoppedEndpoints: endStoppedWork(engine),
      endedOutages: bringRetriesForward(services.store.db, engine),
    }),
    prune: pruneEndpoints,
    partitioned: eventTable,
    eraser: endpointsEraser(services.store),
  };
}
