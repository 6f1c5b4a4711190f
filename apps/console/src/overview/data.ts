import type { DelivererHealth } from '@sendwell/store/overview/deliverers';
import type { DestinationHealth } from '@sendwell/store/overview/destinations';
import type { Gauges } from '@sendwell/store/overview/gauges';
import type { TrafficPoint } from '@sendwell/store/overview/traffic';
import type { Wire } from '../app/api.ts';

/** The response of /admin/api/overview. */
export interface OverviewData {
  since: string;
  point_ms: number;
  points: TrafficPoint[];
  gauges: Gauges;
  destinations: Wire<DestinationHealth>[];
  has_more_destinations: boolean;
  deliverers: Wire<DelivererHealth>[];
  is_redis_ready: boolean;
}
