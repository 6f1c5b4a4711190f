import type { Claim } from '@sendwell/core/delivery/claim';
import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { findHeader } from '@sendwell/core/delivery/headers';
import { isFinished } from '@sendwell/core/delivery/model';
import type { Payload } from '@sendwell/core/delivery/payload';
import type { Settlement } from '@sendwell/core/delivery/settle';
import { CALLBACK_QUEUE, nameUnder, QUEUE_PREFIX } from './flow.ts';
import { callSpec, type MessageDetails, type MessageSecrets, publishedUrl } from './deliveries.ts';
import { sentHeaders } from './objects.ts';
import type { CallbackOptions } from './options.ts';
import { headerMap } from './redaction.ts';

export interface AttemptResponse {
  headers: Record<string, string | string[] | undefined>;
  body: Buffer;
  decompressed?: Buffer;
}

/** A response as it would have been without compression, which neither SDK undoes. */
export function unpacked(response: AttemptResponse): AttemptResponse {
  if (!response.decompressed) return response;
  const { 'content-encoding': _encoding, 'content-length': _length, ...headers } = response.headers;
  return { headers, body: response.decompressed };
}

type Source = Pick<
  Claim,
  'id' | 'url' | 'method' | 'queue' | 'group_key' | 'content_type' | 'max_attempts' | 'details' | 'facts'
>;

function callbackBody(
  source: Source,
  payload: Payload,
  { attempt, attempts_made, end_message }: Settlement,
  response?: AttemptResponse,
) {
  const details = source.details as MessageDetails;
  const { created_at, scheduled_at } = source.facts!;
  return {
    status: attempt?.response_status ?? 0,
    header: headerMap(response?.headers ?? {}),
    body: response?.body.toString('base64') ?? '',
    error: attempt?.error ?? end_message,
    retried: Math.max(0, attempts_made - 1),
    maxRetries: source.max_attempts - 1,
    sourceMessageId: source.id,
    topicName: details.topicName,
    endpointName: details.endpointName,
    url: publishedUrl(source),
    method: source.method,
    sourceHeader: sentHeaders(payload.headers, source.content_type),
    sourceBody: payload.body.toString('base64'),
    notBefore: Date.parse(scheduled_at ?? created_at),
    createdAt: Date.parse(created_at),
    scheduleId: details.scheduleId,
    queueName: nameUnder(QUEUE_PREFIX, source.queue),
    callerIP: details.callerIp,
  };
}

/** The callback follows each attempt, and the failure callback the end of a message that failed. */
export function messageCallbacks(
  source: Source,
  payload: Payload,
  settlement: Settlement,
  response: AttemptResponse | undefined,
  now: number,
): DeliverySpec[] {
  const { callback, failureCallback } = (payload.secrets ?? {}) as MessageSecrets;
  // In an ordered queue, the next message waits for the callbacks that report this one's end.
  const blocksQueue = source.group_key === '' && isFinished(settlement.status);
  const spec = (target: CallbackOptions, extra?: object): DeliverySpec => ({
    ...callSpec(target.url, target, blocksQueue ? source.queue : CALLBACK_QUEUE, now),
    goes_first: blocksQueue,
    kind: 'message_callback',
    body: JSON.stringify({ ...callbackBody(source, payload, settlement, response && unpacked(response)), ...extra }),
    content_type: findHeader(target.headers, 'content-type')?.[1] ?? 'application/json',
    metadata: { message_id: source.id },
  });
  return [
    ...(callback && settlement.attempt ? [spec(callback)] : []),
    ...(failureCallback && settlement.status === 'failed' ? [spec(failureCallback, { dlqId: source.id })] : []),
  ];
}
