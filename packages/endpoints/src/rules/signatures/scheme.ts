// A scheme describes how a webhook is signed. One description serves both to sign and to verify.
import { KB } from '@sendwell/core/bytes';
import { headerProblems, headerValueProblem } from '@sendwell/core/delivery/headers';
import * as field from '@sendwell/core/fields';
import { z } from 'zod';

const headerName = field.text(256).superRefine((name, context) => {
  for (const [, problem] of headerProblems({ [name]: '' })) context.addIssue(problem);
});

const PLACEHOLDER = /\{\w*\}/g;

/** Text with `needed` in it once, and with no placeholders but that and `others`. */
const template = (needed: string, ...others: string[]) =>
  field.text(256).superRefine((text, context) => {
    const used = text.match(PLACEHOLDER) ?? [];
    const unknown = used.find((each) => ![needed, ...others].includes(each));
    if (unknown) context.addIssue(`${unknown} is not one of ${[needed, ...others].join(', ')}`);
    else if (!text.includes(needed)) context.addIssue(`Must hold ${needed}`);
    else if (new Set(used).size < used.length) context.addIssue('Must hold each placeholder only once');
  });

const jsonPath = field.text(256);

const customScheme = z
  .strictObject({
    header: headerName.describe('The header that holds the signature'),
    value: template('{signature}', '{timestamp}')
      .refine((text) => !headerValueProblem(text) && /^[ -~]*$/.test(text), 'Must be printable ASCII')
      .optional()
      .describe("That header's value. Default {signature}"),
    signed: template('{body}', '{timestamp}', '{id}').optional().describe('What is signed. Default {body}'),
    algorithm: field.word(['sha256', 'sha1', 'sha512']).optional().describe('Of the HMAC. Default sha256'),
    encoding: field.word(['hex', 'base64']).optional().describe('Of the signature. Default hex'),
    secret_encoding: field
      .word(['text', 'hex', 'base64'])
      .optional()
      .describe("By default the key is the secret's text. Otherwise it is the bytes that the secret spells"),
    timestamp_header: headerName.optional().describe('A header that holds {timestamp}, in Unix seconds'),
    id_header: headerName.optional().describe('A header that holds {id}'),
    type_header: headerName.optional().describe("A header that holds the event's type"),
    id_field: jsonPath.optional().describe('For a source: where a JSON body has its id, such as event.id'),
    type_field: jsonPath.optional().describe('For a source: where a JSON body has its type'),
  })
  .superRefine(({ value, signed, timestamp_header, id_header, id_field }, context) => {
    const report = (message: string) => context.addIssue({ code: 'custom', message, path: ['signed'] });
    if (signed?.includes('{timestamp}') && !timestamp_header && !value?.includes('{timestamp}'))
      report('A receiver cannot know {timestamp}: put it in value, or give timestamp_header');
    if (signed?.includes('{id}') && !id_header && !id_field) report('{id} needs id_header');
  });

export type CustomScheme = z.output<typeof customScheme>;

const AS_GITHUB = { header: 'X-Hub-Signature-256', value: 'sha256={signature}' };
const AS_SLACK = { value: 'v0={signature}', signed: 'v0:{timestamp}:{body}' };

export const NAMED_SCHEMES = {
  stripe: {
    header: 'Stripe-Signature',
    value: 't={timestamp},v1={signature}',
    signed: '{timestamp}.{body}',
    id_field: 'id',
    type_field: 'type',
  },
  github: { ...AS_GITHUB, id_header: 'X-GitHub-Delivery', type_header: 'X-GitHub-Event', type_field: 'action' },
  shopify: {
    header: 'X-Shopify-Hmac-Sha256',
    encoding: 'base64',
    id_header: 'X-Shopify-Webhook-Id',
    type_header: 'X-Shopify-Topic',
  },
  slack: {
    ...AS_SLACK,
    header: 'X-Slack-Signature',
    timestamp_header: 'X-Slack-Request-Timestamp',
    id_field: 'event_id',
    type_field: 'event.type',
  },
  paddle: {
    header: 'Paddle-Signature',
    value: 'ts={timestamp};h1={signature}',
    signed: '{timestamp}:{body}',
    id_field: 'event_id',
    type_field: 'event_type',
  },
  linear: { header: 'Linear-Signature', id_header: 'Linear-Delivery' },
  meta: { ...AS_GITHUB, type_field: 'entry.0.changes.0.field' },
  zoom: { ...AS_SLACK, header: 'x-zm-signature', timestamp_header: 'x-zm-request-timestamp', type_field: 'event' },
  // These two have no template: Twilio signs the URL and the form's fields, and GitLab sends the secret itself.
  twilio: {
    header: 'X-Twilio-Signature',
    algorithm: 'sha1',
    encoding: 'base64',
    id_header: 'I-Twilio-Idempotency-Token',
  },
  gitlab: { header: 'X-Gitlab-Token', id_header: 'Idempotency-Key', type_header: 'X-Gitlab-Event' },
  'standard-webhooks': {
    header: 'webhook-signature',
    value: 'v1,{signature}',
    signed: '{id}.{timestamp}.{body}',
    encoding: 'base64',
    secret_encoding: 'base64',
    timestamp_header: 'webhook-timestamp',
    id_header: 'webhook-id',
    type_field: 'type',
  },
} satisfies Record<string, CustomScheme>;

export type SchemeName = keyof typeof NAMED_SCHEMES;
export type Scheme = SchemeName | CustomScheme;

export const SCHEME_NAMES = Object.keys(NAMED_SCHEMES) as [SchemeName, ...SchemeName[]];

export const describe = (scheme: Scheme): CustomScheme => (typeof scheme === 'string' ? NAMED_SCHEMES[scheme] : scheme);

/** Svix and Shopify's newer events have other names for the same headers. */
const OTHER_NAMES: Partial<Record<SchemeName, (name: string) => string>> = {
  'standard-webhooks': (name) => name.replace('webhook-', 'svix-'),
  shopify: (name) => name.replace('x-', ''),
};

/** The lower-case name under which a call has one of its scheme's headers. */
export function nameIn(scheme: Scheme, headers: Record<string, string>, header: string): string {
  const name = header.toLowerCase();
  const other = typeof scheme === 'string' ? OTHER_NAMES[scheme]?.(name) : undefined;
  return other && other in headers ? other : name;
}

/** One of `names`, or a description. A plain union would report only that the input is neither. */
export function schemeOf<const Names extends readonly [string, ...string[]]>(names: Names) {
  const named = field.word(names);
  return z.preprocess(
    (given: Names[number] | z.input<typeof customScheme>, context) => {
      const { error } = (typeof given === 'object' && given !== null ? customScheme : named).safeParse(given);
      for (const issue of error?.issues ?? []) context.addIssue({ ...issue });
      return given;
    },
    z.union([named, customScheme]),
  );
}

export const schemeObject = z.union([z.string(), z.record(z.string(), z.string())]).meta({ model: 'Scheme' });

export const schemeSecret = z
  .string()
  .trim()
  .pipe(field.text(4 * KB));

const SPELLINGS = { hex: /^([\da-f]{2})+$/i, base64: /^(whsec_)?[\w+/-]+={0,2}$/ };

export function secretProblem(scheme: Scheme, secret: string): string | undefined {
  const { secret_encoding = 'text' } = describe(scheme);
  if (scheme === 'gitlab') return headerValueProblem(secret);
  return secret_encoding === 'text' || SPELLINGS[secret_encoding].test(secret)
    ? undefined
    : `Must be ${secret_encoding}, as its scheme says`;
}
