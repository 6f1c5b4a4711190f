// The options of a publish, as its Upstash-* headers give them.
import { findHeader, mergeHeaders } from '@sendwell/core/delivery/headers';
import { METHODS, type Method, takesBody } from '@sendwell/core/delivery/model';
import { invalid } from '@sendwell/core/errors';
import * as field from '@sendwell/core/fields';
import { guardedUrl } from '@sendwell/core/guard';
import { contentType } from '@sendwell/core/requests/input';
import type { SpecContext } from '@sendwell/core/requests/spec';
import { MINUTE, SECOND } from '@sendwell/core/time';
import { z } from 'zod';
import { type Flow, flowKey, flowLimits } from './flow.ts';
import type { OptionHeaders } from './option-headers.ts';
import { type Redaction, redaction } from './redaction.ts';
import { formulaProblem } from './retry-delay.ts';

const DEFAULT_RETRIES = 3;
const MAX_TIMEOUT_MS = 15 * MINUTE;
const MAX_LABELS = 20;

/** How one call is made: that of the message, or of one of its callbacks. */
export interface CallOptions {
  method: Method;
  headers: Record<string, string>;
  retries: number;
  retryDelay?: string;
  timeoutMs: number;
  delayMs?: number;
  flow?: Flow;
}

export interface CallbackOptions extends CallOptions {
  /** As published. */
  url: string;
}

export interface MessageOptions extends CallOptions {
  contentType?: string;
  notBefore?: number;
  deduplicationId?: string;
  dedupesByContent?: boolean;
  labels?: string[];
  redact?: Redaction;
  callback?: CallbackOptions;
  failureCallback?: CallbackOptions;
}

export const OPTION = {
  method: field.word(METHODS),
  retries: field.integerText(0, 49),
  timeout: field.duration.refine((ms) => ms >= 1 && ms <= MAX_TIMEOUT_MS, 'Must be from 1ms to 15m'),
  unixSeconds: z
    .string()
    .regex(/^\d+(\.\d+)?$/, 'Must be in Unix seconds')
    .transform(Number),
  flag: field.word(['true', 'false']),
  labels: z
    .string()
    .transform((list) => [...new Set(list.split(',').map((label) => label.trim()))].filter(Boolean))
    .pipe(z.array(field.text(256)).max(MAX_LABELS, `At most ${MAX_LABELS} labels`)),
};

const anyText = z.string();

function readFlow(headers: OptionHeaders, prefix: string): Flow | undefined {
  const key = headers.take(`${prefix}flow-control-key`, flowKey);
  const limits = headers.take(`${prefix}flow-control-value`, flowLimits);
  if (key === undefined && limits) throw invalid({ [`${prefix}flow-control-key`]: ['Required with its value'] });
  return key === undefined ? undefined : { key, limits };
}

export function readCall(headers: OptionHeaders, prefix: string, defaultRetries = DEFAULT_RETRIES): CallOptions {
  const retries = headers.take(`${prefix}retries`, OPTION.retries) ?? defaultRetries;
  const retryDelay = headers.take(`${prefix}retry-delay`, anyText);
  const problem = retryDelay === undefined ? undefined : formulaProblem(retryDelay, retries);
  if (problem) throw invalid({ [`${prefix}retry-delay`]: [`The formula ${problem}`] });
  return {
    method: headers.take(`${prefix}method`, OPTION.method) ?? 'POST',
    headers: headers.takeForwarded(`${prefix}forward-`),
    retries,
    retryDelay,
    timeoutMs: headers.take(`${prefix}timeout`, OPTION.timeout) ?? MAX_TIMEOUT_MS,
    delayMs: headers.take(`${prefix}delay`, field.duration),
    flow: readFlow(headers, prefix),
  };
}

/** A callback is retried as often as its message, and no less than by default. */
function readCallback(
  headers: OptionHeaders,
  name: string,
  message: CallOptions,
  { guard }: SpecContext,
): CallbackOptions | undefined {
  const url = headers.take(name, anyText);
  if (url === undefined) return undefined;
  guardedUrl(guard, url, name);
  const call = readCall(headers, `${name}-`, Math.max(message.retries, DEFAULT_RETRIES));
  if (!takesBody(call.method)) throw invalid({ [`${name}-method`]: ['A callback needs a method that takes a body'] });
  return { url, ...call };
}

export function readNotBefore(headers: OptionHeaders, now: number): number | undefined {
  const seconds = headers.take('upstash-not-before', OPTION.unixSeconds);
  if (seconds === undefined) return undefined;
  if (seconds * SECOND <= now + field.MAX_DELAY_MS) return Math.ceil(seconds * SECOND);
  throw invalid({ 'upstash-not-before': ['Must be in Unix seconds, and at most 10 years ahead'] });
}

/** Reads a message's options, and refuses any header that is then still unread. */
export function readOptions(headers: OptionHeaders, context: SpecContext): MessageOptions {
  const call = readCall(headers, 'upstash-');
  if (headers.take('upstash-header-forward', OPTION.flag) === 'true')
    call.headers = mergeHeaders(headers.others(), call.headers);
  const givenType = headers.take('content-type', contentType);
  const options = Object.assign(call, {
    contentType: findHeader(call.headers, 'content-type')?.[1] ?? (givenType && headers.bytesOf(givenType)),
    notBefore: readNotBefore(headers, context.now),
    deduplicationId: headers.take('upstash-deduplication-id', field.key),
    dedupesByContent: headers.take('upstash-content-based-deduplication', OPTION.flag) === 'true',
    labels: headers.take('upstash-label', OPTION.labels),
    redact: headers.take('upstash-redact-fields', redaction),
    callback: readCallback(headers, 'upstash-callback', call, context),
    failureCallback: readCallback(headers, 'upstash-failure-callback', call, context),
  });
  headers.refuseRest();
  return options;
}
