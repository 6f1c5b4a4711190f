import { invalid, type Problems, ApiError } from '@sendwell/core/errors';
import { MAX_BATCH_REQUESTS } from '@sendwell/core/requests/input';
import { validate } from '@sendwell/core/validate';
import { z } from 'zod';
import { resourceName } from './flow.ts';
import type { Publish } from './message.ts';
import { OptionHeaders } from './option-headers.ts';

const SIZE = `A batch holds at most ${MAX_BATCH_REQUESTS} messages`;

/** The Go SDK gives each header a list of values. */
export const headerValue = z.union(
  [z.string(), z.number(), z.boolean(), z.array(z.string()).transform((values) => values.join(', '))],
  'Must be text',
);

const items = z.array(
  z.strictObject({
    destination: z.string(),
    headers: z.record(z.string(), headerValue).nullish(),
    body: z
      .string()
      .refine((body) => !/\p{Surrogate}/u.test(body), 'Half of a surrogate pair has no UTF-8 form')
      .nullish(),
    queue: z.preprocess((name) => (name === '' ? undefined : name), resourceName.nullish()),
  }),
);

function atIndex(index: number, error: unknown): unknown {
  if (!(error instanceof ApiError)) return error;
  if (!error.details) return new ApiError(error.code, `${index}: ${error.message}`);
  const problems = Object.entries(error.details as Problems).map(([path, texts]) => [`${index}.${path}`, texts]);
  return invalid(Object.fromEntries(problems) as Problems);
}

/** One bad item refuses the batch, naming its index. */
export const mapBatch = <Item, Result>(batch: Item[], read: (item: Item) => Result): Result[] =>
  batch.map((item, index) => {
    try {
      return read(item);
    } catch (error) {
      throw atIndex(index, error);
    }
  });

export function readBatch(json: unknown, callerIp: string | undefined): Publish[] {
  if (Array.isArray(json) && json.length > MAX_BATCH_REQUESTS) throw invalid({ json: [SIZE] });
  return mapBatch(validate(items, json), ({ destination, headers, body, queue }) => ({
    destination,
    headers: new OptionHeaders(headers ?? {}),
    queueName: queue ?? undefined,
    body: Buffer.from(body ?? ''),
    callerIp,
  }));
}
