import { z } from 'zod';
import { KB, MIB } from '../bytes.ts';
import { DEFAULTS } from '../delivery/factory.ts';
import { headerProblems, headerValueProblem } from '../delivery/headers.ts';
import { DEFAULT_QUEUE, METHODS } from '../delivery/model.ts';
import * as field from '../fields.ts';
import { SECOND } from '../time.ts';
import { tenantName } from './names.ts';

export const MAX_BODY_BYTES = MIB;
/** Room for a largest body in which JSON spells each byte as a six-character escape. */
export const MAX_REQUEST_BYTES = 7 * MAX_BODY_BYTES;
export const MAX_BATCH_REQUESTS = 1000;
export const MAX_BATCH_BYTES = 16 * MIB;

export const destinationHeaders = z.record(z.string(), z.string()).superRefine((headers, context) => {
  for (const [name, message] of headerProblems(headers, (text) => Buffer.byteLength(text))) {
    context.addIssue({ code: 'custom', message, path: name === undefined ? [] : [name] });
  }
});

export const contentType = field
  .text(256)
  .refine((value) => !headerValueProblem(value), 'Must be a valid header value');

const url = z.string().describe('HTTPS and public, unless SENDWELL_ALLOW_DESTINATIONS lists the host');

/** What to send and how. A schedule's request has these fields too. */
export const requestContent = {
  url: url.nullish(),
  endpoint: field.key.nullish().describe("An endpoint's id or key, in place of url"),
  path: z.string().nullish().describe("Appended to the endpoint's URL. It may hold a query"),
  method: field.word(METHODS).nullish().describe('Default POST'),
  headers: destinationHeaders.nullish().describe('At most 100 headers and 32 KB. They are stored encrypted'),
  body: z.unknown().optional().describe('Any JSON value. It is sent as written, less the white space between tokens'),
  raw_body: z.string().nullish().describe('Sent as UTF-8, byte for byte'),
  raw_body_base64: z.string().nullish().describe('Any bytes, in base64'),
  content_type: contentType.nullish().describe('By default application/json for body, and none for a raw body'),
  max_attempts: field.maxAttempts.nullish().meta({ default: DEFAULTS.max_attempts }),
  timeout_seconds: field.timeoutSeconds.nullish().meta({ default: DEFAULTS.timeout_ms / SECOND }),
  backoff: field.backoff
    .nullish()
    .meta({ default: { initial_ms: DEFAULTS.backoff_initial_ms, max_ms: DEFAULTS.backoff_max_ms } }),
  queue: field.queueName.nullish().meta({ default: DEFAULT_QUEUE }),
  metadata: field
    .jsonObject(16 * KB)
    .nullish()
    .describe('Your own data, which lists can filter by. It is not sent'),
  priority: field.priority.nullish().meta({ default: 0, description: 'A higher priority goes first' }),
  dedupe_key: field.key.nullish().describe('Replaces the unfinished request that has this key, if there is one'),
  concurrency_key: field.key.nullish().describe('Requests that share this key go out one at a time'),
  callback_url: url.nullish().describe('Called when the request succeeds, fails or is cancelled'),
  failure_callback_url: url.nullish().describe('Called when the request fails'),
  keep_response: z.boolean().nullish().describe('Store the last response, encrypted, up to 64 KB'),
};

const timing = {
  delay: field.duration.nullish(),
  scheduled_at: field.instant.nullish().describe('In place of delay. A past time means now'),
};

/** For an item that was written in another trace than the call that brings it, as the outbox's are. */
export const traceFields = {
  traceparent: z
    .string()
    .nullish()
    .describe("W3C Trace Context, in place of the call's header. An invalid one is ignored"),
  tracestate: z.string().nullish(),
};

export const requestInput = z
  .strictObject({
    ...requestContent,
    ...timing,
    tenant: tenantName.nullish().describe('The customer whom it concerns, for lists, stats and erasure'),
    expires_at: field.instant.nullish().describe('No attempt starts after this time'),
    idempotency_key: field.idempotencyKey.nullish(),
    ...traceFields,
  })
  .meta({ model: 'RequestInput' });

const BATCH_SIZE = `A batch holds 1 to ${MAX_BATCH_REQUESTS} requests`;

export const batchInput = z.strictObject({ requests: field.boundedList(requestInput, MAX_BATCH_REQUESTS, BATCH_SIZE) });

export const moveInput = z.strictObject(timing);

export const replayInput = z
  .strictObject({ url: url.nullish(), headers: destinationHeaders.nullish() })
  .meta({ model: 'ReplayInput' });

export type RequestInput = z.output<typeof requestInput>;
