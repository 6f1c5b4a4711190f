import { KB } from '@sendwell/core/bytes';
import { METHODS } from '@sendwell/core/delivery/model';
import { invalid } from '@sendwell/core/errors';
import * as field from '@sendwell/core/fields';
import { parseCarriedJson, RawJson, stringifyWithin } from '@sendwell/core/json';
import { paging } from '@sendwell/core/paging';
import { moveInput, traceFields } from '@sendwell/core/requests/input';
import { eventTypeName, tenantName } from '@sendwell/core/requests/names';
import { payloadObject, requestSummary } from '@sendwell/core/requests/objects';
import { iso } from '@sendwell/core/time';
import { z } from 'zod';

export const EVENT_PREFIX = 'evt';
const MAX_BATCH_EVENTS = 1000;
const MAX_EXAMPLE_BYTES = 32 * KB;

export const eventInput = z
  .strictObject({
    type: eventTypeName,
    data: z
      .unknown()
      .refine((data) => data !== undefined, 'Required')
      .describe('Any JSON value. It is sent as written, less the white space between tokens'),
    tenant: tenantName
      .nullish()
      .describe("Only this tenant's endpoints get it. With none, only those without a tenant"),
    metadata: field.jsonObject(16 * KB).nullish(),
    ...moveInput.shape,
    concurrency_key: field.text(256).nullish().describe('Events that share this key go to each endpoint one at a time'),
    idempotency_key: field.idempotencyKey.nullish(),
    ...traceFields,
  })
  .meta({ model: 'EventInput' });

const BATCH_SIZE = `A batch holds 1 to ${MAX_BATCH_EVENTS} events`;

export const eventBatchInput = z.strictObject({ events: field.boundedList(eventInput, MAX_BATCH_EVENTS, BATCH_SIZE) });

export const sampleEventInput = z.strictObject({
  type: eventTypeName.nullish().describe("The event's data is this type's example. Default sendwell.test"),
});

export const eventFilter = z.strictObject({
  type: eventTypeName.optional(),
  tenant: tenantName.optional(),
  source_id: field.key.optional().describe("A source's id or key"),
  q: field.searchText
    .optional()
    .describe(
      "Text in its data, or its or a delivery's id. It needs the scope payloads, and a short page may still have a next one",
    ),
  created_after: field.instantText.optional(),
  created_before: field.instantText.optional(),
  ...paging(EVENT_PREFIX),
});

export const eventTypeInput = z
  .strictObject({
    description: field.text(4 * KB).nullish(),
    example: z.unknown().optional().describe("An example of such an event's data. Every tenant can see it"),
  })
  .meta({ model: 'EventTypeInput' });

/** The columns of an event type that its input gives. */
export function describedType({ description = null, example }: z.output<typeof eventTypeInput>) {
  const text = example == null ? null : stringifyWithin(example, MAX_EXAMPLE_BYTES);
  if (text === undefined) throw invalid({ example: ['At most 32 KB'] });
  return { description, example: text };
}

export const publishedEvent = z
  .object({
    id: z.string(),
    type: z.string(),
    tenant: z.string().nullable(),
    created_at: field.timestamp,
    request_count: z.int().describe('How many endpoints it matched'),
    test: z.boolean().describe('Whether it was sent as a test of one endpoint'),
  })
  .meta({ model: 'PublishedEvent' });

export const eventObject = publishedEvent.extend({
  source_id: z.string().nullable().describe('The source that received it'),
  metadata: z.record(z.string(), z.unknown()),
});

export const eventPayload = payloadObject
  .extend({
    call: z
      .object({
        method: z.enum(METHODS),
        query: z.string(),
        headers: z.record(z.string(), z.string()),
        received_at: field.timestamp,
      })
      .optional()
      .describe("For a source's event: the rest of the call that brought it"),
  })
  .meta({ model: 'EventPayload' });

/** From the worst to the best. */
export const EVENT_RESULTS = ['failed', 'cancelled', 'pending', 'succeeded'] as const;
export type EventResult = (typeof EVENT_RESULTS)[number];

export const listedEvent = eventObject
  .extend({
    result: z
      .enum(EVENT_RESULTS)
      .nullable()
      .describe('At the endpoint where it has fared worst. Null if it went to none'),
    preview: z.string().optional().describe('In a search: the part of its data that matched'),
  })
  .meta({ model: 'Event' });

export const eventDetail = eventObject
  .extend({
    requests: z.array(requestSummary).describe('With their replays, oldest first. At most the latest 1,000'),
  })
  .meta({ model: 'EventDetail' });

export const eventTypeObject = z
  .object({
    name: z.string(),
    description: z.string().nullable(),
    example: z.unknown(),
    created_at: field.timestamp,
    updated_at: field.timestamp,
  })
  .meta({ model: 'EventType' });

export type EventInput = z.output<typeof eventInput>;
export type EventFilter = z.output<typeof eventFilter>;
export type PublishedEvent = z.output<typeof publishedEvent>;

export interface EventRow {
  id: string;
  type: string;
  tenant: string | null;
  source_id?: string | null;
  request_count: number;
  test?: boolean;
  /** JSON text, so that no number in it is rounded. */
  metadata: string | null;
  created_at: Date;
}

export interface EventTypeRow {
  name: string;
  description: string | null;
  example: string | null;
  created_at: Date;
  updated_at: Date;
}

export const viewPublished = ({
  id,
  type,
  tenant,
  created_at,
  request_count,
  test = false,
}: EventRow): PublishedEvent => ({
  id,
  type,
  tenant,
  created_at: iso(created_at),
  request_count,
  test,
});

export const viewEvent = (row: EventRow): z.output<typeof eventObject> => ({
  ...viewPublished(row),
  source_id: row.source_id ?? null,
  metadata: parseCarriedJson(row.metadata ?? '{}') as Record<string, unknown>,
});

export const viewEventType = (row: EventTypeRow): z.output<typeof eventTypeObject> => ({
  name: row.name,
  description: row.description,
  example: row.example && new RawJson(row.example),
  created_at: iso(row.created_at),
  updated_at: iso(row.updated_at),
});
