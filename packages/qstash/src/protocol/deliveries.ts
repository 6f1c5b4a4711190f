// From a message to the deliveries that carry it.
import { createHash } from 'node:crypto';
import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { tooLarge } from '@sendwell/core/errors';
import { MAX_BATCH_BYTES, MAX_BATCH_REQUESTS } from '@sendwell/core/requests/input';
import { type ClockReading, MINUTE } from '@sendwell/core/time';
import {
  DEFAULT_QUEUE,
  FLOW_PREFIX,
  type FlowLimits,
  type QueueSetup,
  QUEUE_PREFIX,
  queueSetupsOfFlows,
} from './flow.ts';
import type { Endpoint, Message } from './message.ts';
import type { CallOptions, MessageOptions } from './options.ts';
import type { Redaction } from './redaction.ts';

export const DEDUPE_WINDOW_MS = 10 * MINUTE;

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

/** What a message and a callback have in common. */
export function callSpec(given: string, call: CallOptions, queue: string, delayFrom: number) {
  const url = new URL(given);
  return {
    url,
    method: call.method,
    headers: Object.keys(call.headers).length > 0 ? call.headers : undefined,
    queue: call.flow ? FLOW_PREFIX + call.flow.key : queue,
    max_attempts: call.retries + 1,
    timeout_ms: call.timeoutMs,
    scheduled_at: call.delayMs ? Math.ceil(delayFrom + call.delayMs) : undefined,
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
  if (count > MAX_BATCH_REQUESTS || bytes > MAX_BATCH_BYTES) throw fanOutTooLarge();
}

export const fanOutTooLarge = () =>
  tooLarge(`One call makes at most ${MAX_BATCH_REQUESTS} messages and 16 MiB, counting each endpoint of a URL group`);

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
