import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { openPayload } from '@sendwell/core/delivery/payload';
import { endpointOfLane } from '@sendwell/core/endpoints/lane';
import { addressTo } from '@sendwell/core/endpoints/target';
import type { Keyring } from '@sendwell/core/keyring';
import { type ReplayOverrides, replaySpec } from '@sendwell/core/requests/replay';
import { findTargets } from '../endpoints/targets.ts';
import { readEventSizes } from '../events/payloads.ts';
import type { Sql } from '../sql.ts';
import type { FullDelivery } from './find.ts';

/**
 * The replays of finished requests of one project, in order. A request for an endpoint goes to that endpoint as it is
 * now, and shares its event's payload. It is left out if the endpoint has been deleted.
 */
export async function replaySpecs(
  sql: Sql,
  keyring: Keyring,
  sources: FullDelivery[],
  headers: ReplayOverrides['headers'],
): Promise<DeliverySpec[]> {
  if (sources.length === 0) return [];
  const { project_id } = sources[0]!;
  const endpoints = await findTargets(
    sql,
    project_id,
    sources.map(({ queue }) => endpointOfLane(queue)),
  );
  const sizes = await readEventSizes(
    sql,
    sources.flatMap(({ event_id: id }) => (id ? { project_id, id } : [])),
  );
  return sources.flatMap((source) => {
    const { event_id: id, event_type, queue, path } = source;
    const spec = replaySpec(source, openPayload(keyring, project_id, source.payload), { headers });
    const endpointId = endpointOfLane(queue);
    if (!endpointId) return spec;
    const endpoint = endpoints.get(endpointId);
    const event = id ? { id, type: event_type!, bytes: sizes.get(id) ?? 0 } : undefined;
    return endpoint ? { ...spec, ...addressTo(endpoint, path), event } : [];
  });
}
