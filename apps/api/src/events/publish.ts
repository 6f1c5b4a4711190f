import { MIB } from '@sendwell/core/bytes';
import { invalid } from '@sendwell/core/errors';
import { buildEvent, eventSpecs, type NewEvent } from '@sendwell/core/events/event';
import { matchesType } from '@sendwell/core/events/names';
import {
  eventBatchInput,
  type EventInput,
  eventInput,
  type PublishedEvent,
  publishedEvent,
  viewPublished,
} from '@sendwell/core/events/schemas';
import type { Project } from '@sendwell/core/projects/project';
import { MAX_BATCH_BYTES, MAX_REQUEST_BYTES } from '@sendwell/core/requests/input';
import { findSubscribers, type Subscriber } from '@sendwell/store/endpoints/targets';
import { z } from 'zod';
import { acceptItems, type PreparedItems } from '../accept-items.ts';
import type { ApiContext } from '../context.ts';
import { respond } from '../http/envelope.ts';
import { type Call, route, type Route } from '../http/route.ts';

/** These bound one commit. Each request holds a copy of its endpoint's URL and of its event's metadata. */
const MAX_REQUESTS_PER_CALL = 100_000;
const MAX_COPIED_BYTES = 64 * MIB;

type AnyCall = Call<Project, unknown, unknown>;

/** Makes the events, and a request for each endpoint that each matches. */
async function fanOut(
  { store, intake }: ApiContext,
  { project, traceparent }: AnyCall,
  inputs: EventInput[],
  batchField?: string,
): Promise<PreparedItems<PublishedEvent>> {
  const tenants = inputs.map(({ tenant }) => tenant ?? '');
  const subscribers = await findSubscribers(store.db, project.id, tenants);
  // Requests are made endpoint by endpoint, since neighbours that have much in common are stored faster.
  const byEndpoint = new Map<Subscriber, NewEvent[]>();
  let [requests, copiedBytes] = [0, 0];
  const events = inputs.map((input, index) => {
    const matches = subscribers.get(tenants[index]!)!.filter(({ event_types }) => matchesType(event_types, input.type));
    const dataField = batchField ? `${batchField}.${index}.data` : 'data';
    const details = { now: store.clock.now(), requestCount: matches.length, dataField };
    const event = buildEvent(store.keyring, project.id, input, details);
    for (const endpoint of matches) {
      if (!byEndpoint.has(endpoint)) byEndpoint.set(endpoint, []);
      byEndpoint.get(endpoint)!.push(event);
      copiedBytes += endpoint.url.length + (event.metadata?.length ?? 0);
    }
    requests += matches.length;
    if (requests > MAX_REQUESTS_PER_CALL || copiedBytes > MAX_COPIED_BYTES) {
      const problem = 'One call may make at most 100,000 requests, with 64 MiB of URLs and metadata: send fewer events';
      throw invalid({ [batchField ?? 'metadata']: [problem] });
    }
    return event;
  });
  const specs = [...byEndpoint].flatMap(([endpoint, own]) => eventSpecs(endpoint, own, traceparent));
  return { events, deliveries: await intake.build(project.id, specs), views: () => events.map(viewPublished) };
}

export const publishRoutes = (context: ApiContext): Route[] => [
  route({
    method: 'post',
    path: '/events',
    operationId: 'createEvent',
    scope: 'send',
    summary: "Send an event to each of its tenant's endpoints that wants its type",
    body: eventInput,
    maxBytes: MAX_REQUEST_BYTES,
    idempotent: true,
    responses: { 201: publishedEvent },
    handle: (call) =>
      acceptItems(context, call.project.id, {
        kind: 'event',
        items: [call.body],
        idempotency: call.idempotency,
        prepare: (inputs) => fanOut(context, call, inputs),
        response: ([one]) => respond(201, one),
      }),
  }),
  route({
    method: 'post',
    path: '/events/batch',
    operationId: 'createEventBatch',
    scope: 'send',
    summary: 'Accept up to 1,000 events, all or none',
    body: eventBatchInput,
    maxBytes: MAX_BATCH_BYTES,
    idempotent: true,
    responses: { 201: z.object({ items: z.array(publishedEvent) }) },
    handle: (call) =>
      acceptItems(context, call.project.id, {
        kind: 'event',
        items: call.body.events,
        batchField: 'events',
        idempotency: call.idempotency,
        prepare: (inputs) => fanOut(context, call, inputs, 'events'),
        response: (items) => respond(201, { items }),
      }),
  }),
];
