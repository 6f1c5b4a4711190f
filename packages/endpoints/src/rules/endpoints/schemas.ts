import { KB } from '@sendwell/core/bytes';
import * as field from '@sendwell/core/fields';
import { isId } from '@sendwell/core/ids';
import { paging } from '@sendwell/core/paging';
import { queueInput } from '@sendwell/core/queues/schemas';
import { destinationHeaders, requestContent } from '@sendwell/core/requests/input';
import { eventTypePattern, tenantName } from '@sendwell/core/requests/names';
import { secretBytes } from '@sendwell/core/signing';
import { z } from 'zod';
import { SCHEME_NAMES, schemeOf, schemeSecret } from '../signatures/scheme.ts';
import { BODY_FORMATS, ENDPOINT_PREFIX, ENDPOINT_STATUSES } from './model.ts';

/** The least that the Standard Webhooks specification allows. */
const MIN_SECRET_BYTES = 24;
const MAX_EVENT_TYPES = 500;
const MAX_TOKEN_PARAMS = 20;

export const MAX_ENDPOINT_BYTES = 512 * KB;

const secret = z
  .string()
  .trim()
  .max(256, 'At most 256 characters')
  .regex(/^whsec_[A-Za-z\d+/]+={0,2}$/, { error: 'Must be whsec_ followed by base64', abort: true })
  .refine((value) => secretBytes(value).length >= MIN_SECRET_BYTES, `Must hold at least ${MIN_SECRET_BYTES} bytes`);

const oauth2 = z
  .strictObject({
    type: z.literal('oauth2'),
    token_url: z.string(),
    client_id: field.text(2 * KB),
    client_secret: field
      .text(8 * KB)
      .nullish()
      .describe('Required unless tls has a certificate'),
    scope: field.text(4 * KB).nullish(),
    audience: field.text(2 * KB).nullish(),
    params: z
      .record(field.text(256), field.text(8 * KB))
      .refine((params) => Object.keys(params).length <= MAX_TOKEN_PARAMS, `At most ${MAX_TOKEN_PARAMS}`)
      .nullish()
      .describe('Further form fields for the token call, such as resource. [REDACTED] keeps a stored value'),
    headers: destinationHeaders.nullish().describe('For the token call only. [REDACTED] keeps a stored value'),
  })
  .meta({ model: 'OAuth2Input' });

const basic = z
  .strictObject({
    type: z.literal('basic'),
    username: z
      .string()
      .max(2 * KB)
      .regex(/^[^:\p{Cc}\p{Surrogate}]*$/u, 'Must not hold a colon or a control character'),
    password: field.text(8 * KB).or(z.literal('')),
  })
  .meta({ model: 'BasicAuthInput' });

const withLowerCaseType = (given: z.input<typeof oauth2 | typeof basic>) =>
  typeof given?.type === 'string' ? { ...given, type: given.type.trim().toLowerCase() } : given;

const auth = z.preprocess(
  withLowerCaseType,
  z.discriminatedUnion('type', [oauth2, basic], { error: 'Must be oauth2 or basic' }),
);

const signature = z
  .strictObject({
    scheme: schemeOf(SCHEME_NAMES).describe("A provider's name, or a description"),
    secret: schemeSecret.describe('Any text. [REDACTED] keeps the stored one'),
  })
  .meta({ model: 'SignatureInput' });

const pem = field.text(64 * KB).nullish();

const tls = z
  .strictObject({
    cert: pem.describe('The client certificate, followed by any intermediates'),
    key: pem.describe("The certificate's private key, without a passphrase"),
    ca: pem.describe("The authorities to trust for this endpoint, in place of the system's"),
  })
  .meta({ model: 'TlsInput' });

/** The fields that a tenant may set in the portal. */
const tenantFields = {
  url: z.string().describe("The rules of a request's url, except that credentials in it are moved to auth"),
  name: field.text(512).nullish(),
  event_types: z
    .array(eventTypePattern)
    .max(MAX_EVENT_TYPES, `At most ${MAX_EVENT_TYPES}`)
    .nullish()
    .describe('Names, invoice.* or *. With none, it receives no events'),
  secret: secret.nullish().describe('An existing whsec_ secret to sign with. By default a new one is made'),
  headers: destinationHeaders.nullish().describe('They replace the stored ones. [REDACTED] keeps a stored value'),
  auth: auth.nullish().describe('The OAuth2 client-credentials grant, or HTTP Basic'),
  tls: tls.nullish().describe('In PEM, for mutual TLS or a private authority'),
};

export const portalEndpointInput = z.strictObject(tenantFields);
export const portalEndpointPatch = portalEndpointInput.partial({ url: true });

export const endpointKey = field.key.refine(
  (key) => !isId(ENDPOINT_PREFIX, key),
  "Must not look like an endpoint's id",
);

export const endpointInput = z
  .strictObject({
    ...tenantFields,
    key: endpointKey
      .nullish()
      .describe('Your own unique name for it. Creating an endpoint with an existing key updates that endpoint'),
    tenant: tenantName.nullish().describe('The customer who owns it. It cannot be changed'),
    source: field.key
      .nullish()
      .describe('In place of tenant: the id or key of the source whose events it gets. It cannot be changed'),
    signature: signature.nullish().describe('A further signature, beside the Standard Webhooks headers'),
    body_format: field
      .word(BODY_FORMATS)
      .nullish()
      .describe("With data, an event's data is sent alone. Default envelope"),
    metadata: field.jsonObject(16 * KB).nullish(),
    ...queueInput.shape,
    max_attempts: field.maxAttempts.nullish(),
    timeout_seconds: field.timeoutSeconds.nullish(),
    backoff: field.backoff.nullish(),
    keep_response: requestContent.keep_response,
  })
  .meta({ model: 'EndpointInput' });

/** What is omitted is kept, and null clears. */
export const endpointPatch = endpointInput.partial({ url: true }).extend({
  secret: secret.nullish().describe('Replaces the secret at once. A rotation lets the old one sign for another day'),
});

export const endpointRotation = z.strictObject({ secret: secret.nullish().describe('By default a new one is made') });

export const endpointFilter = z.strictObject({
  tenant: tenantName.optional(),
  source_id: field.key.optional().describe("A source's id or key"),
  status: field.word(ENDPOINT_STATUSES).optional(),
  q: field.searchText.optional().describe('Part of a name, a key or a URL, in any letter case'),
  ...paging(ENDPOINT_PREFIX),
});

export const recoveryInput = z.strictObject({
  since: field.instant.nullish().describe('Leaves out the events from before this time'),
  dry_run: z.boolean().nullish().describe('Only count'),
});

export const recoveryResult = z.object({
  resent: z.int().describe('The events that it had missed'),
  brought_forward: z.int().describe('The retries that were waiting'),
  first_missed_at: field.timestamp.nullable(),
  dry_run: z.boolean(),
});

export type OAuth2Input = z.output<typeof oauth2>;
export type EndpointPatch = z.output<typeof endpointPatch>;
export type EndpointFilter = z.output<typeof endpointFilter>;
