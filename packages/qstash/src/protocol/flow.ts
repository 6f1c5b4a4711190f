// QStash's queues and flow-control keys are the engine's queues, under names that /v1 cannot spell.
import * as field from '@sendwell/core/fields';
import { DAY, SECOND } from '@sendwell/core/time';
import { z } from 'zod';

export const DEFAULT_QUEUE = 'qstash/default';
export const CALLBACK_QUEUE = 'qstash/callbacks';
export const QUEUE_PREFIX = 'qstash/queue/';
export const FLOW_PREFIX = 'qstash/flow/';

const MAX_LIMIT = 1_000_000;

export interface FlowLimits {
  parallelism?: number;
  rate?: number;
  /** Present whenever `rate` is. */
  periodMs?: number;
}

export interface Flow {
  key: string;
  /** Without them, the key keeps the limits that it has. */
  limits?: FlowLimits;
}

/** An engine's queue that must exist before messages enter it, with any limits that they bring. */
export interface QueueSetup {
  name: string;
  limits?: FlowLimits;
}

/** Of a queue, a URL group or a schedule. */
export const resourceName = field
  .text(128)
  .regex(/^(?!\.\.?$)[\w.-]*$/, 'Must hold only letters, digits, hyphens, underscores and periods');

export const flowKey = field.key.regex(/^\P{Cc}*$/u, 'Must not hold control characters');

const parallelism = field.integerText(1, MAX_LIMIT);

/** The limits by name, as a header or a query gives them. */
export const flowLimitFields = z
  .strictObject({
    parallelism: parallelism.optional(),
    rate: field.integerText(1, MAX_LIMIT).optional(),
    period: field.duration.refine((ms) => ms >= 1 && ms <= 7 * DAY, 'Must be from 1ms to 7d').optional(),
  })
  .refine((given) => given.parallelism ?? given.rate, 'Give parallelism or rate')
  .transform((given): FlowLimits => ({
    parallelism: given.parallelism,
    rate: given.rate,
    periodMs: given.rate && (given.period ?? SECOND),
  }));

/** Text such as `parallelism=2, rate=3, period=60s`. */
export const flowLimits = z
  .string()
  .transform((text, context): unknown => {
    const parts = text.split(',').filter((part) => part.trim());
    const pairs = parts.map((part) => part.split('=').map((side) => side.trim().toLowerCase()));
    const names = new Set(pairs.map(([name]) => name));
    if (pairs.some((pair) => pair.length !== 2) || names.size < pairs.length) {
      context.addIssue('Must look like parallelism=2, rate=3, period=60s, with each name once');
    }
    return Object.fromEntries(pairs);
  })
  .pipe(flowLimitFields as z.ZodType<FlowLimits>);

/** The name that the caller knows an engine's queue by, if it is one of this family. */
export const nameUnder = (prefix: string, queue: string) =>
  queue.startsWith(prefix) ? queue.slice(prefix.length) : undefined;

export const queueSetupsOfFlows = (flows: (Flow | undefined)[]): QueueSetup[] =>
  flows.flatMap((flow) => (flow ? { name: FLOW_PREFIX + flow.key, limits: flow.limits } : []));

/** The queue that a stored message went through, if any. It may have been deleted since. */
export const queueSetupOfRow = ({ queue }: { queue: string }): QueueSetup[] =>
  queue === DEFAULT_QUEUE ? [] : [{ name: queue }];

export const queueInput = z.strictObject({
  queueName: resourceName,
  parallelism: parallelism.nullish(),
  paused: z.boolean().nullish(),
});

const isSet = field
  .word(['true', 'false'])
  .optional()
  .transform((flag) => flag === 'true');

export const unpinQuery = z.strictObject({ parallelism: isSet, rate: isSet });
