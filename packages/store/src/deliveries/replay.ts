import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { openPayload } from '@sendwell/core/delivery/payload';
import type { Keyring } from '@sendwell/core/keyring';
import { type ReplayOverrides, replaySpec } from '@sendwell/core/requests/replay';
import { addressTo } from '@sendwell/core/requests/target';
import { endpointOfLane } from '@sendwell/endpoints/rules/endpoints/lane';
import { findTargets } from '@sendwell/endpoints/store/endpoints/targets';
import { readEventSizes } from '@sendwell/endpoints/store/events/payloads';
import type { Sql } from '../db/sql.ts';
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
