import { word } from '@sendwell/core/fields';
import { DAY, HOUR, iso, MINUTE, SECOND } from '@sendwell/core/time';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { adminRoute, route } from '@sendwell/http/route';
import type { Store } from '@sendwell/store/db/store';
import { measureUnfinished } from '@sendwell/store/engine/unfinished';
import { countByProject, TOTALS } from '@sendwell/store/overview/by-project';
import { readDeliverers } from '@sendwell/store/overview/deliverers';
import { readDestinations } from '@sendwell/store/overview/destinations';
import { readBacklog, readGauges } from '@sendwell/store/overview/gauges';
import { countRetrying } from '@sendwell/store/overview/retrying';
import { COARSE, FINE } from '@sendwell/store/overview/tallies';
import { readProjectTraffic, readTraffic } from '@sendwell/store/overview/traffic';
import { z } from 'zod';

const RANGES = {
  '15m': { spanMs: 15 * MINUTE, pointMs: 10 * SECOND, tier: FINE },
  '1h': { spanMs: HOUR, pointMs: MINUTE, tier: FINE },
  '24h': { spanMs: DAY, pointMs: 20 * MINUTE, tier: COARSE },
};

const MAX_DESTINATIONS = 20;

const rangeQuery = z.strictObject({ range: word(['15m', '1h', '24h']).default('1h') });

/** A range starts on a step of the destinations' counts, so that they and the charts agree. */
function rangeOf({ clock }: Store, query: z.output<typeof rangeQuery>) {
  const { spanMs, pointMs, tier } = RANGES[query.range];
  return { since: Math.floor((clock.now() - spanMs) / tier.destination) * tier.destination, pointMs, tier };
}

/** What the overview of one project shares with that of all. */
async function readShared(
  { db, directory }: Store,
  projectId: string | null,
  { since, tier }: ReturnType<typeof rangeOf>,
) {
  const destinations = await readDestinations(db, projectId, since, tier.destination, MAX_DESTINATIONS + 1);
  const labelOf = await directory.labels(
    db,
    destinations.map(({ origin }) => origin),
  );
  return {
    since: iso(since),
    retrying: await countRetrying(db, projectId),
    destinations: destinations.slice(0, MAX_DESTINATIONS).map((row) => ({ ...row, endpoint: labelOf(row.origin) })),
    has_more_destinations: destinations.length > MAX_DESTINATIONS,
  };
}

export const overviewRoutes = ({ store, broker }: ApiContext) => [
  adminRoute({
    method: 'get',
    path: '/overview',
    operationId: 'getOverview',
    summary: 'Show the traffic, backlog and health of the installation',
    query: rangeQuery,
    responses: {},
    async handle({ query }) {
      const range = rangeOf(store, query);
      const [shared, gauges, points, deliverers] = await Promise.all([
        readShared(store, null, range),
        readGauges(store.db),
        readTraffic(store.db, range.since, range.tier.traffic, range.pointMs),
        readDeliverers(store.db),
      ]);
      const is_redis_ready = broker.isReady;
      return respond(200, { ...shared, point_ms: range.pointMs, points, gauges, deliverers, is_redis_ready });
    },
  }),
  adminRoute({
    method: 'get',
    path: '/overview/projects',
    operationId: 'countByProject',
    summary: "Break one of the overview's totals down by project",
    query: rangeQuery.extend({ status: z.enum(TOTALS) }),
    responses: {},
    async handle({ query }) {
      const { since, tier } = rangeOf(store, query);
      return respond(200, { items: await countByProject(store.db, query.status, since, tier.destination) });
    },
  }),
];

/** A key may call these, so they tell nothing of other projects or of the installation. */
export const projectOverviewRoutes = ({ store }: ApiContext) => [
  route({
    method: 'get',
    path: '/overview',
    operationId: 'getProjectOverview',
    scope: 'read',
    summary: "Show a project's traffic, backlog and destinations",
    query: rangeQuery,
    responses: {},
    async handle({ project, query }) {
      const range = rangeOf(store, query);
      const point_ms = range.tier.destination;
      const shared = await readShared(store, project.id, range);
      const points = await readProjectTraffic(store.db, project.id, range.since, point_ms, point_ms);
      return respond(200, { ...shared, point_ms, points, gauges: await readBacklog(store.db, project.id) });
    },
  }),
  route({
    method: 'get',
    path: '/unfinished',
    operationId: 'getUnfinished',
    scope: 'read',
    summary: "Tell whether the plan's limit on unfinished work would refuse one more request",
    responses: {},
    async handle({ project }) {
      const unfinished = await measureUnfinished(store.db, project.id, 1, store.clock.now());
      return respond(200, { is_full: unfinished !== undefined && unfinished.used >= unfinished.limit });
    },
  }),
];
