import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { invalid } from '@sendwell/core/errors';
import { IdSource } from '@sendwell/core/ids';
import { RawJson, stringifyJson, stringifyWithin } from '@sendwell/core/json';
import type { Keyring } from '@sendwell/core/keyring';
import type { EndpointTarget } from '@sendwell/core/requests/directory';
import { MAX_BODY_BYTES } from '@sendwell/core/requests/input';
import { addressTo, defaultsOf } from '@sendwell/core/requests/target';
import { iso } from '@sendwell/core/time';
import { EVENT_PREFIX, type EventInput, type EventRow } from './schemas.ts';

export interface NewEvent extends EventRow {
  project_id: string;
  /** The sealed body, which all its requests share. */
  payload: Buffer;
}

const ids = new IdSource();

/** `dataField` names `data` in a problem. */
export function buildEvent(
  keyring: Keyring,
  projectId: string,
  input: EventInput,
  { now, requestCount, dataField }: { now: number; requestCount: number; dataField: string },
): NewEvent {
  const data = stringifyWithin(input.data, MAX_BODY_BYTES);
  if (data === undefined) throw invalid({ [dataField]: ['At most 1 MiB'] });
  return {
    id: ids.next(EVENT_PREFIX, now),
    project_id: projectId,
    type: input.type,
    tenant: input.tenant ?? null,
    request_count: requestCount,
    metadata: input.metadata ? stringifyJson(input.metadata) : null,
    created_at: new Date(now),
    payload: keyring.sealText(`{"type":"${input.type}","timestamp":"${iso(now)}","data":${data}}`, projectId),
  };
}

/** The requests that send these events to one endpoint. They hold no body of their own. */
export function eventSpecs(endpoint: EndpointTarget, events: NewEvent[], traceparent?: string): DeliverySpec[] {
  const shared = { content_type: 'application/json', traceparent, ...addressTo(endpoint), ...defaultsOf(endpoint) };
  return events.map((event) => ({
    kind: 'request',
    event: { id: event.id, type: event.type, bytes: event.payload.length },
    metadata: event.metadata ? new RawJson(event.metadata) : undefined,
    ...shared,
  }));
}
