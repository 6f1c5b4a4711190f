import { invalid, type Problems, ApiError } from '@sendwell/core/errors';
import { MAX_BATCH_REQUESTS } from '@sendwell/core/requests/input';
import type { SpecContext } from '@sendwell/core/requests/spec';
import { validate } from '@sendwell/core/validate';
import { z } from 'zod';
import { resourceName } from './flow.ts';
import { type Message, readMessage } from './message.ts';
import { OptionHeaders } from './options.ts';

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

/** One bad message refuses the batch, naming its index. */
export function readBatch(json: unknown, callerIp: string | undefined, context: SpecContext): Message[] {
  if (Array.isArray(json) && json.length > MAX_BATCH_REQUESTS) throw invalid({ json: [SIZE] });
  return validate(items, json).map(({ destination, headers, body, queue }, index) => {
    try {
      const [options, bytes] = [new OptionHeaders(headers ?? {}), Buffer.from(body ?? '')];
      return readMessage(
        { destination, headers: options, queueName: queue ?? undefined, body: bytes, callerIp },
        context,
      );
    } catch (error) {
      throw atIndex(index, error);
    }
  });
}
