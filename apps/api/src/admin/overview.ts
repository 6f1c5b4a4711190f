import { word } from '@sendwell/core/fields';
import { DAY, HOUR, iso, MINUTE, SECOND } from '@sendwell/core/time';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { adminRoute } from '@sendwell/http/route';
import { readDeliverers } from '@sendwell/store/overview/deliverers';
import { readDestinations } from '@sendwell/store/overview/destinations';
import { readGauges } from '@sendwell/store/overview/gauges';
import { COARSE, FINE } from '@sendwell/store/overview/tallies';
import { readTraffic } from '@sendwell/store/overview/traffic';
import { z } from 'zod';

const RANGES = {
  '15m': { spanMs: 15 * MINUTE, pointMs: 10 * SECOND, tier: FINE },
  '1h': { spanMs: HOUR, pointMs: MINUTE, tier: FINE },
  '24h': { spanMs: DAY, pointMs: 20 * MINUTE, tier: COARSE },
};

const MAX_DESTINATIONS = 20;

/** All projects together. The range starts on a step of the destinations' counts, so that they and the charts agree. */
export const overviewRoute = ({ store: { db, clock }, broker }: ApiContext) =>
  adminRoute({
    method: 'get',
    path: '/overview',
    operationId: 'getOverview',
    summary: 'Show traffic, backlog and health',
    query: z.strictObject({ range: word(['15m', '1h', '24h']).default('1h') }),
    responses: {},
    async handle({ query }) {
      const { spanMs, pointMs, tier } = RANGES[query.range];
      const since = Math.floor((clock.now() - spanMs) / tier.destination) * tier.destination;
      const [gauges, points, destinations, deliverers] = await Promise.all([
        readGauges(db),
        readTraffic(db, since, tier.traffic, pointMs),
        readDestinations(db, since, tier.destination, MAX_DESTINATIONS + 1),
        readDeliverers(db),
      ]);
      return respond(200, {
        since: iso(since),
        point_ms: pointMs,
        points,
        gauges,
        destinations: destinations.slice(0, MAX_DESTINATIONS),
        has_more_destinations: destinations.length > MAX_DESTINATIONS,
        deliverers,
        is_redis_ready: broker.isReady,
      });
    },
  });
