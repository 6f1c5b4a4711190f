import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import type { Replay } from '@sendwell/core/delivery/policy';
import { addressTo } from '@sendwell/core/requests/target';
import type { Sql } from '@sendwell/store/db/sql';
import { readEventSizes } from '../events/payloads.ts';
import { findTargets } from './targets.ts';

/** A replay goes to its endpoint as it is now, with its event's payload and first `webhook-id`. It is left out if the endpoint is deleted. */
export async function addressReplays(sql: Sql, replays: Replay[]): Promise<(DeliverySpec | undefined)[]> {
  const { project_id } = replays[0]!.source;
  const endpoints = await findTargets(
    sql,
    project_id,
    replays.map(({ source }) => source.endpoint_id),
  );
  const sizes = await readEventSizes(
    sql,
    replays.flatMap(({ source: { event_id: id } }) => (id ? { project_id, id } : [])),
  );
  return replays.map(({ source, spec }) => {
    const { endpoint_id, event_id: id, event_type, path } = source;
    const endpoint = endpoints.get(endpoint_id!);
    const event = id ? { id, type: event_type!, bytes: sizes.get(id) ?? 0 } : undefined;
    const details = event ? { webhook_id: source.replayed_from ?? source.id, ...spec.details } : spec.details;
    return endpoint && { ...spec, ...addressTo(endpoint, path), event, details };
  });
}
