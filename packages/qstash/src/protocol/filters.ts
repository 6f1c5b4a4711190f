// An ignored filter would widen a bulk cancel to everything, so one that is unknown or empty is refused.
import { invalid } from '@sendwell/core/errors';
import * as field from '@sendwell/core/fields';
import { MAX_URL_BYTES } from '@sendwell/core/guard';
import { validate } from '@sendwell/core/validate';
import { z } from 'zod';
import { LOG_STATES } from './events.ts';

const MAX_VALUES = 1000;
const LAST_DATE = Date.UTC(9999, 0);

/** A repeated key means any of its values. */
export const anyOf = <Value extends z.ZodType>(value: Value) =>
  z.array(value).max(MAX_VALUES, `At most ${MAX_VALUES} values`).optional();

export const once = <Value>(value: z.ZodType<Value>) =>
  z
    .array(value)
    .length(1, 'Must be given only once')
    .transform((values) => values[0]!)
    .optional();

/** As `anyOf`, and a value may also be a comma list. `separator` must not match a comma that belongs to a value. */
export const anyListed = <Value extends z.ZodType>(value: Value, separator = /,/) =>
  z
    .preprocess(
      (given: string[] | undefined) =>
        Array.isArray(given)
          ? given.flatMap((each) =>
              String(each)
                .split(separator)
                .map((part) => part.trim()),
            )
          : given,
      anyOf(value),
    )
    .optional();

const text = field.text(MAX_URL_BYTES);
export const texts = anyListed(text);
const urls = anyListed(text, /,(?= ?https?:\/\/)/i);

export const commonFilters = {
  fromDate: once(field.integerText(0, LAST_DATE)),
  toDate: once(field.integerText(0, LAST_DATE)),
  url: urls,
  topicName: texts,
  scheduleId: texts,
  queueName: texts,
  // A key may hold a comma, so only the store can tell one key from a list.
  flowControlKey: anyOf(text),
  label: texts,
  callerIp: texts,
};

export const hostAndPath = { host: texts, path: anyListed(text, /,(?= ?\/)/) };

/** A message's id, and after a dot a number whose meaning is the route's own. */
const cursor = z
  .string()
  .regex(/^msg_[0-9a-z]{24}(\.\d{1,14})?$/, 'Must be the cursor of an earlier page')
  .transform((text) => ({
    id: text.split('.')[0]!,
    mark: text.includes('.') ? Number(text.split('.')[1]) : undefined,
  }));

const paging = {
  count: once(field.integerText(1, 1000)),
  cursor: once(cursor),
};

/** The SDK sends `count`, and documents that a cancel takes no notice of it. */
export const cancelFilter = z.strictObject({ ...commonFilters, ...hostAndPath, messageIds: texts, count: texts });

export const dlqFilter = z.strictObject({
  ...commonFilters,
  ...paging,
  messageId: texts,
  dlqIds: texts,
  responseStatus: anyListed(field.integerText(100, 999)),
});

export const logFilter = z.strictObject({
  ...commonFilters,
  ...hostAndPath,
  count: paging.count,
  cursor: once(z.union([cursor, field.integerText(0, LAST_DATE)], 'Must be the cursor of an earlier page, or a time')),
  messageId: texts,
  messageIds: texts,
  state: anyListed(
    field.word([...LOG_STATES, 'CANCELLED']).transform((state) => (state === 'CANCELLED' ? 'CANCELED' : state)),
  ),
});

export type DlqFilter = z.output<typeof dlqFilter>;
export type LogFilter = z.output<typeof logFilter>;

/** What selects messages, whichever route it came through. */
export type MessageFilter = Omit<DlqFilter & LogFilter, keyof typeof paging | 'state'>;

const bodyValue = z.union([z.string(), z.number()]).transform(String);
const bodyFilter = z.record(z.string(), z.union([z.array(bodyValue).min(1), bodyValue.transform((one) => [one])]));

/** Older SDKs name the messages in a JSON body, which therefore counts as part of the query. */
export function readFilter<Schema extends z.ZodType>(schema: Schema, query: string, body: unknown): z.output<Schema> {
  const given = new Map(Object.entries(validate(bodyFilter, body)));
  for (const [name, value] of new URLSearchParams(query)) {
    if (!given.has(name)) given.set(name, []);
    given.get(name)!.push(value);
  }
  if (given.has('__proto__')) throw invalid({ query: ['Unknown field __proto__'] });
  return validate(schema, Object.fromEntries(given));
}
