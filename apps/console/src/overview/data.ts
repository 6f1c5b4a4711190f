import type { EndpointLabel } from '@sendwell/core/requests/directory';
import type { DelivererHealth } from '@sendwell/store/overview/deliverers';
import type { DestinationHealth } from '@sendwell/store/overview/destinations';
import type { Gauges } from '@sendwell/store/overview/gauges';
import type { TrafficPoint } from '@sendwell/store/overview/traffic';
import type { Wire } from '../app/api.ts';

/** The response of the overview, of one project or of all. */
export interface OverviewData {
  since: string;
  point_ms: number;
  points: TrafficPoint[];
  gauges: Omit<Gauges, 'deliverers'>;
  retrying: { count: number; is_capped: boolean };
  destinations: (Wire<DestinationHealth> & { endpoint?: EndpointLabel })[];
  has_more_destinations: boolean;
  /** These two are about the installation, so a project's overview lacks them. */
  deliverers?: Wire<DelivererHealth>[];
  is_redis_ready?: boolean;
}
