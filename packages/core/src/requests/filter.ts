import { z } from 'zod';
import { invalid } from '../errors.ts';
import * as field from '../fields.ts';
import { MAX_URL_BYTES } from '../guard.ts';
import { validate } from '../validate.ts';
import { eventTypeName, tenantName } from './names.ts';
import { REQUEST_STATUSES } from './objects.ts';

/** The second spelling is OpenAPI's for an object in a query, and so what a generated client sends. */
const METADATA = /^metadata(?:\.(.*)|\[(.*)\])$/s;
const MAX_METADATA_FILTERS = 10;

const normalised = (parse: (text: string) => string | undefined, problem: string) =>
  field.text(MAX_URL_BYTES).transform((text, context) => {
    const value = parse(text.trim());
    if (!value) context.addIssue(problem);
    return value ?? z.NEVER;
  });

/** Gives `name` or `name:port`, spelled as a parsed URL spells them. */
function parseHost(text: string): string | undefined {
  const url = /^[^/?#@]+$/.test(text) ? URL.parse(`http://${text}`) : null;
  return url ? url.hostname + (/:\d+$/.exec(text)?.[0] ?? '') : undefined;
}

export const commaList = <const Words extends readonly [string, ...string[]]>(words: Words) =>
  z.preprocess(
    (value: string | Words[number][]) => (typeof value === 'string' ? value.split(',') : value),
    z.array(field.word(words)).min(1).max(20),
  );

export const failingFilter = z
  .preprocess(
    (value: boolean | 'true' | 'false') => (value === 'true' ? true : value === 'false' ? false : value),
    z.boolean({ error: 'Must be true or false' }),
  )
  .optional()
  .describe('Whether it has failed, or is waiting after a failed attempt');

/** Beside these, `metadata.<key>` matches a top-level value of the metadata. */
export const filterFields = z.strictObject({
  status: commaList(REQUEST_STATUSES).optional().describe('One status, or a comma list'),
  failing: failingFilter,
  queue: field.text(1024).optional().describe('As a delivery shows it'),
  schedule_id: field.text(64).optional(),
  api_key_id: field.text(64).optional().describe('The key that created it'),
  endpoint_id: field.key.optional().describe("An endpoint's id or key"),
  event_id: field.text(64).optional(),
  event_type: eventTypeName.optional(),
  tenant: tenantName.optional(),
  host: normalised(parseHost, 'Must be a host name, with or without a port').optional(),
  url: normalised((text) => URL.parse(text)?.href, 'Must be a full URL').optional(),
  dedupe_key: field.key.optional(),
  label: field.key.optional().describe('A label of a QStash message, which is an item of metadata.labels'),
  operation_id: field.key.optional().describe('Of a job'),
  user_id: field.key.optional().describe('Of a job'),
  original_request_id: field.key.optional().describe("A job's chain"),
  parent_job_id: field.key.optional(),
  response_status: field.integerText(100, 999).optional(),
  created_after: field.instantText.optional(),
  created_before: field.instantText.optional(),
  completed_after: field.instantText.optional(),
  completed_before: field.instantText.optional(),
});

export type RequestFilter = z.output<typeof filterFields> & { metadata?: [key: string, value: string][] };

const metadataValue = z
  .union([z.string(), z.number(), z.boolean()], { error: 'Must be one text, number or boolean' })
  .transform(String)
  .refine(field.isStorable, field.UNSTORABLE);

/** The filters as the OpenAPI document lists them. */
export const documentedFilters = filterFields.extend({
  metadata: z
    .record(z.string(), metadataValue)
    .optional()
    .describe('Top-level values, all of which must match. Write metadata[key]=value or metadata.key=value'),
});

/** A bulk call may give `metadata` as an object. An empty one is left to be refused, since it would match everything. */
function entriesOf(input: Record<string, unknown>): [string, unknown][] {
  const { metadata, ...others } = input;
  const members = metadata && typeof metadata === 'object' && !Array.isArray(metadata) ? Object.entries(metadata) : [];
  if (members.length === 0) return Object.entries(input);
  return [...Object.entries(others), ...members.map(([key, value]): [string, unknown] => [`metadata[${key}]`, value])];
}

/** Reads the filters of a query string or of a bulk call. Problems are keyed under `parent`, if given. */
export function readFilter(input: Record<string, unknown>, parent?: string): RequestFilter {
  const read = <Schema extends z.ZodType>(schema: Schema, entries: [string, unknown][]) => {
    const value = Object.fromEntries(entries);
    if (!parent) return validate(schema, value);
    return validate(z.record(z.string(), schema), { [parent]: value })[parent] as z.output<Schema>;
  };
  const entries = entriesOf(input);
  const isMetadata = ([name]: [string, unknown]) => METADATA.test(name) && field.isStorable(name);
  const filter = read(
    filterFields,
    entries.filter((entry) => !isMetadata(entry)),
  );
  const metadata = Object.entries(read(z.record(z.string(), metadataValue), entries.filter(isMetadata)));
  if (metadata.length > MAX_METADATA_FILTERS)
    throw invalid({ [parent ?? 'metadata']: [`At most ${MAX_METADATA_FILTERS} metadata filters`] });
  if (metadata.length === 0) return filter;
  return { ...filter, metadata: metadata.map(([name, value]) => [name.replace(METADATA, '$1$2'), value]) };
}

/** Whether a URL is one that the filter's `host` and `url` name. */
export function namesUrl({ host, url }: RequestFilter, target: URL): boolean {
  const hosts = [target.hostname, `${target.hostname}:${target.port || (target.protocol === 'https:' ? 443 : 80)}`];
  return (!host || hosts.includes(host)) && (!url || url === target.href);
}
