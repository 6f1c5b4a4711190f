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
import { validContext } from '@sendwell/core/tracing';
import type { CallHead } from '../sources/model.ts';
import { EVENT_PREFIX, type EventInput, type EventRow } from './schemas.ts';
import { envelopeOf, payloadOfCall } from './stored.ts';

export interface NewEvent extends EventRow {
  project_id: string;
  /** The sealed body, which all its requests share. */
  payload: Buffer;
  /** What it sets in each of its requests. */
  sending?: Pick<
    DeliverySpec,
    'scheduled_at' | 'scheduled_as' | 'concurrency_key' | 'method' | 'content_type' | 'trace'
  >;
}

const ids = new IdSource();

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
    payload: keyring.seal(envelopeOf(input.type, iso(now), data!), projectId),
    sending: { ...timing, concurrency_key: input.concurrency_key ?? undefined, trace: validContext(input) },
  };
}

export const sendingOf = ({ method, headers }: CallHead) => ({ method, content_type: headers['content-type'] });

/** The event of a call that a source has verified. */
export const buildCallEvent = (
  keyring: Keyring,
  source: { id: string; project_id: string },
  head: CallHead,
  body: Buffer,
  { type, now, requestCount }: { type: string; now: number; requestCount: number },
): NewEvent => ({
  id: ids.next(EVENT_PREFIX, now),
  project_id: source.project_id,
  source_id: source.id,
  type,
  tenant: null,
  request_count: requestCount,
  metadata: null,
  created_at: new Date(now),
  payload: keyring.seal(payloadOfCall({ ...head, received_at: iso(now) }, body), source.project_id),
  sending: sendingOf(head),
});

type Sendable = Pick<NewEvent, 'id' | 'type' | 'metadata' | 'payload' | 'sending'>;

/** The requests that send these events to one endpoint. They hold no body of their own. */
export function eventSpecs(endpoint: EndpointTarget, events: Sendable[]): DeliverySpec[] {
  const shared = { ...addressTo(endpoint), ...defaultsOf(endpoint) };
  return events.map((event) => ({
    kind: 'request',
    event: { id: event.id, type: event.type, bytes: event.payload.length },
    metadata: event.metadata ? new RawJson(event.metadata) : undefined,
    method: event.sending?.method,
    content_type: event.sending?.method ? event.sending.content_type : 'application/json',
    scheduled_at: event.sending?.scheduled_at,
    scheduled_as: event.sending?.scheduled_as,
    trace: event.sending?.trace,
    // Each endpoint has keys of its own, so that a slow one holds up no other.
    concurrency_key: event.sending?.concurrency_key && `${endpoint.id}/${event.sending.concurrency_key}`,
    ...shared,
  }));
}
