import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { IdSource } from '@sendwell/core/ids';
import { RawJson, stringifyJson, stringifyWithin } from '@sendwell/core/json';
import type { Keyring } from '@sendwell/core/keyring';
import { collecting } from '@sendwell/core/problems';
import type { EndpointTarget } from '@sendwell/core/requests/directory';
import { MAX_BODY_BYTES } from '@sendwell/core/requests/input';
import { readTiming } from '@sendwell/core/requests/spec';
import { addressTo, defaultsOf } from '@sendwell/core/requests/target';
import { type ClockReading, iso } from '@sendwell/core/time';
import { EVENT_PREFIX, type EventInput, type EventRow } from './schemas.ts';

export interface NewEvent extends EventRow {
  project_id: string;
  /** The sealed body, which all its requests share. */
  payload: Buffer;
  /** What it sets in each of its requests. */
  sending?: Pick<DeliverySpec, 'scheduled_at' | 'scheduled_as' | 'concurrency_key'>;
}

const ids = new IdSource();

const DATA_KEY = ',"data":';

/** The `data` of an event's body. Nothing before it can hold a quote. */
export const dataOf = (body: Buffer) => body.subarray(body.indexOf(DATA_KEY) + DATA_KEY.length, -1);

/** Problems are keyed under `prefix`, such as `events.3.`. */
export function buildEvent(
  keyring: Keyring,
  projectId: string,
  input: EventInput,
  { time, requestCount, prefix = '' }: { time: ClockReading; requestCount: number; prefix?: string },
): NewEvent {
  const data = stringifyWithin(input.data, MAX_BODY_BYTES);
  const { now } = time;
  const timing = collecting((report) => {
    if (data === undefined) report(`${prefix}data`, 'At most 1 MiB');
    return readTiming(input, time, (field, problem) => report(prefix + field, problem));
  });
  return {
    id: ids.next(EVENT_PREFIX, now),
    project_id: projectId,
    type: input.type,
    tenant: input.tenant ?? null,
    request_count: requestCount,
    metadata: input.metadata ? stringifyJson(input.metadata) : null,
    created_at: new Date(now),
    payload: keyring.sealText(`{"type":"${input.type}","timestamp":"${iso(now)}"${DATA_KEY}${data}}`, projectId),
    sending: { ...timing, concurrency_key: input.concurrency_key ?? undefined },
  };
}

/** The requests that send these events to one endpoint. They hold no body of their own. */
export function eventSpecs(endpoint: EndpointTarget, events: NewEvent[], traceparent?: string): DeliverySpec[] {
  const shared = { content_type: 'application/json', traceparent, ...addressTo(endpoint), ...defaultsOf(endpoint) };
  return events.map((event) => ({
    kind: 'request',
    event: { id: event.id, type: event.type, bytes: event.payload.length },
    metadata: event.metadata ? new RawJson(event.metadata) : undefined,
    scheduled_at: event.sending?.scheduled_at,
    scheduled_as: event.sending?.scheduled_as,
    // Each endpoint has keys of its own, so that a slow one holds up no other.
    concurrency_key: event.sending?.concurrency_key && `${endpoint.id}/${event.sending.concurrency_key}`,
    ...shared,
  }));
}
