// From a publish to the deliveries that carry it.
import { createHash } from 'node:crypto';
import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { type Method, takesBody } from '@sendwell/core/delivery/model';
import { invalid, tooLarge } from '@sendwell/core/errors';
import { guardedUrl } from '@sendwell/core/guard';
import { MAX_BATCH_BYTES, MAX_BATCH_REQUESTS, MAX_BODY_BYTES } from '@sendwell/core/requests/input';
import { destinationInPath } from '@sendwell/core/requests/quick-send';
import type { SpecContext } from '@sendwell/core/requests/spec';
import { type ClockReading, MINUTE } from '@sendwell/core/time';
import {
  DEFAULT_QUEUE,
  FLOW_PREFIX,
  type FlowLimits,
  type QueueSetup,
  QUEUE_PREFIX,
  queueSetupsOfFlows,
  resourceName,
} from './flow.ts';
import { type CallOptions, type MessageOptions, type OptionHeaders, readOptions } from './options.ts';
import type { Redaction } from './redaction.ts';

export const DEDUPE_WINDOW_MS = 10 * MINUTE;

/** A checked publish, before any URL group is looked up. */
export interface Message {
  /** A URL exactly as published, or the name of a URL group. */
  destination: string;
  toGroup: boolean;
  queueName?: string;
  options: MessageOptions;
  body: Buffer;
  callerIp?: string;
  scheduleId?: string;
}

export interface Endpoint {
  name?: string;
  url: string;
}

/** The `details` of a message or of its callback. */
export interface MessageDetails {
  /** Set when it is not spelled as the row's URL, since it is sent and signed as published. */
  publishedUrl?: string;
  retryDelay?: string;
  flowLimits?: FlowLimits;
  topicName?: string;
  endpointName?: string;
  scheduleId?: string;
  callerIp?: string;
  redact?: Redaction;
  /** A failed message is in the dead-letter queue until it is deleted or retried from there. */
  leftDlq?: true;
}

/** Sealed with the payload, since callbacks have headers of their own. */
export type MessageSecrets = Pick<MessageOptions, 'callback' | 'failureCallback'>;

export const publishedUrl = (row: { url: string; details: unknown }) =>
  (row.details as MessageDetails).publishedUrl ?? row.url;

/** Upstash's own model, also through a gateway. The SDK sends our API key along, so it must never be delivered. */
const HOSTED_PROVIDER = /^(api\/|https:\/\/qstash\.(helicone\.ai|upstash\.io)\/llm\/)/;

function readDestination(given: string, { guard }: SpecContext): Pick<Message, 'destination' | 'toGroup'> {
  const destination = destinationInPath(given.trim());
  // A failed parse is costly, so it is not tried on a URL.
  if (!destination.includes(':') && resourceName.safeParse(destination).success) return { destination, toGroup: true };
  if (HOSTED_PROVIDER.test(destination)) throw invalid({ destination: ['LLM and email providers are not supported'] });
  const url = guardedUrl(guard, destination, 'destination');
  // QStash takes these out of the query. Passed on, one would be ignored and the other would give the token away.
  if (url.search && [...url.searchParams.keys()].some((name) => /^(upstash-|qstash_token$)/i.test(name))) {
    throw invalid({ destination: ['Options and tokens in the query are not supported: send them as headers'] });
  }
  return { destination, toGroup: false };
}

export interface Publish extends Pick<Message, 'destination' | 'queueName' | 'body' | 'callerIp'> {
  headers: OptionHeaders;
}

const JSON_NULL = Buffer.from('null');

/** The Python SDK sends `null` where it has no body, also with a method that takes none. */
export function bodyFor(method: Method, body: Buffer): Buffer {
  if (body.length > MAX_BODY_BYTES) throw tooLarge('A message holds at most 1 MiB');
  if (body.length === 0 || takesBody(method)) return body;
  if (body.equals(JSON_NULL)) return Buffer.alloc(0);
  throw invalid({ body: [`A ${method} request takes no body`] });
}

export function readMessage(
  { destination, headers, queueName, body: given, callerIp }: Publish,
  context: SpecContext,
): Message {
  const options = readOptions(headers, context);
  const body = bodyFor(options.method, given);
  if (queueName !== undefined && options.flow) {
    throw invalid({ 'upstash-flow-control-key': ['A message goes through a queue or a flow-control key, not both'] });
  }
  return Object.assign(readDestination(destination, context), { queueName, options, body, callerIp });
}

/** What a message and a callback have in common. */
export function callSpec(given: string, call: CallOptions, queue: string, now: number) {
  const url = new URL(given);
  return {
    url,
    method: call.method,
    headers: Object.keys(call.headers).length > 0 ? call.headers : undefined,
    queue: call.flow ? FLOW_PREFIX + call.flow.key : queue,
    max_attempts: call.retries + 1,
    timeout_ms: call.timeoutMs,
    scheduled_at: call.delayMs ? Math.ceil(now + call.delayMs) : undefined,
    details: {
      publishedUrl: given === url.href ? undefined : given,
      retryDelay: call.retryDelay,
      flowLimits: call.flow?.limits,
    } satisfies MessageDetails,
  };
}

export function messageSpec(message: Message, endpoint: Endpoint, { now, latest }: ClockReading): DeliverySpec {
  const { options, queueName } = message;
  const { callback, failureCallback } = options;
  const call = callSpec(
    endpoint.url,
    options,
    queueName === undefined ? DEFAULT_QUEUE : QUEUE_PREFIX + queueName,
    latest,
  );
  // Assigned, since spreading these objects took as long as the rest of a publish.
  return Object.assign(call, {
    kind: 'message' as const,
    body: message.body,
    content_type: options.contentType,
    scheduled_at: options.notBefore === undefined ? call.scheduled_at : Math.max(options.notBefore, Math.floor(now)),
    secrets: (callback ?? failureCallback) && ({ callback, failureCallback } satisfies MessageSecrets),
    metadata: options.labels?.length ? { labels: options.labels } : undefined,
    details: Object.assign(call.details, {
      topicName: message.toGroup ? message.destination : undefined,
      endpointName: endpoint.name,
      scheduleId: message.scheduleId,
      callerIp: message.callerIp,
      redact: options.redact,
    } satisfies MessageDetails),
  });
}

/** The endpoints of a message, given those of the URL groups that exist. */
export const endpointsOf = (message: Message, groups: Map<string, Endpoint[]>): Endpoint[] | undefined =>
  message.toGroup ? groups.get(message.destination) : [{ url: message.destination }];

/** Each endpoint gets its own copy of the body, so a fan-out has the limits of a batch. */
export function checkFanOut(parts: { message: Message; endpoints: Endpoint[] }[]): void {
  let [count, bytes] = [0, 0];
  for (const { message, endpoints } of parts) {
    count += endpoints.length;
    bytes += endpoints.length * message.body.length;
  }
  if (count > MAX_BATCH_REQUESTS || bytes > MAX_BATCH_BYTES) {
    throw tooLarge(
      `One call makes at most ${MAX_BATCH_REQUESTS} messages and 16 MiB, counting each endpoint of a URL group`,
    );
  }
}

/** The queues and flow-control keys that a message and its callbacks will pass through. */
export function queueSetupsOf({ queueName, options }: Message): QueueSetup[] {
  const setups = queueSetupsOfFlows([options.flow, options.callback?.flow, options.failureCallback?.flow]);
  return queueName === undefined ? setups : [...setups, { name: QUEUE_PREFIX + queueName }];
}

/** What makes two publishes the same, if the message asks for that. Each endpoint of a group has a key of its own. */
export function dedupeKey(message: Message, endpoint: Endpoint): string | undefined {
  const { deduplicationId, dedupesByContent, contentType, headers } = message.options;
  const digest = (parts: unknown[], body: Buffer | string) =>
    createHash('sha256').update(JSON.stringify(parts)).update(body).digest('base64url');
  const member = message.toGroup ? endpoint.url : null;
  if (deduplicationId !== undefined) return digest([member, deduplicationId], '');
  if (!dedupesByContent) return undefined;
  const sorted = Object.entries(headers)
    .map(([name, value]) => [name.toLowerCase(), value] as const)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return digest([member, message.destination, contentType, sorted], message.body);
}
