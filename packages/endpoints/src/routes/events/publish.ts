import type { Project } from '@sendwell/core/projects/project';
import { MAX_BATCH_BYTES, MAX_REQUEST_BYTES } from '@sendwell/core/requests/input';
import { readClock } from '@sendwell/core/time';
import { acceptItems, type PreparedItems } from '@sendwell/http/accept/items';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { type Call, type Route, route } from '@sendwell/http/route';
import { z } from 'zod';
import { buildEvent, eventSpecs, type NewEvent } from '../../rules/events/event.ts';
import {
  eventBatchInput,
  eventInput,
  type EventInput,
  type PublishedEvent,
  publishedEvent,
  viewPublished,
} from '../../rules/events/schemas.ts';
import type { Subscriber } from '../../store/endpoints/targets.ts';
import { eventBodies } from '../../store/events/insert.ts';
import { FanOut } from './fan-out.ts';

type AnyCall = Call<Project, unknown, unknown>;

/** Makes the events, and a request for each endpoint that each matches. */
async function prepare(
  { store, intake }: ApiContext,
  fanOut: FanOut,
  call: AnyCall,
  inputs: EventInput[],
  batchField?: string,
): Promise<PreparedItems<PublishedEvent>> {
  const { project, reserve } = call;
  const matches = await fanOut.match(project.id, inputs, reserve, batchField ?? 'metadata');
  // Requests are made endpoint by endpoint, since neighbours that have much in common are stored faster.
  const byEndpoint = new Map<Subscriber, NewEvent[]>();
  const events = inputs.map((input, index) => {
    const endpoints = matches.get(input)!;
    const prefix = batchField && `${batchField}.${index}.`;
    const details = { time: readClock(store.clock), requestCount: endpoints.length, prefix };
    const event = buildEvent(store.keyring, project.id, input, details);
    for (const endpoint of endpoints) {
      if (!byEndpoint.has(endpoint)) byEndpoint.set(endpoint, []);
      byEndpoint.get(endpoint)!.push(event);
    }
    return event;
  });
  function* specs() {
    for (const [endpoint, own] of byEndpoint) yield* eventSpecs(endpoint, own);
  }
  return {
    bodies: eventBodies(events),
    deliveries: await intake.build(call, specs()),
    views: () => events.map(viewPublished),
  };
}

export const publishRoutes = (context: ApiContext): Route[] => {
  const fanOut = new FanOut(context.store.db);
  return [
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
          prepare: (inputs) => prepare(context, fanOut, call, inputs),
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
          prepare: (inputs) => prepare(context, fanOut, call, inputs, 'events'),
          response: (items) => respond(201, { items }),
        }),
    }),
  ];
};
