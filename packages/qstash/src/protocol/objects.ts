// The objects in the protocol's responses. Times are Unix milliseconds, and what does not apply is left out.
import type { Delivery } from '@sendwell/core/delivery/model';
import type { Payload } from '@sendwell/core/delivery/payload';
import { SECOND } from '@sendwell/core/time';
import { FLOW_PREFIX, type FlowLimits, nameUnder, QUEUE_PREFIX } from './flow.ts';
import { type MessageDetails, type MessageSecrets, publishedUrl } from './deliveries.ts';
import { bodyFields, headerMap, type Redaction } from './redaction.ts';

export interface OpenedMessage extends Delivery {
  labels: string[] | null;
  payload: Payload;
  last_excerpt: string | null;
}

export const sentHeaders = (headers: Record<string, string>, contentType?: string | null, redact?: Redaction) =>
  headerMap({ 'content-type': contentType ?? undefined, ...headers }, redact?.headers);

export const labelFields = (labels: string[] | null | undefined) =>
  labels?.length ? { label: labels[0], labels } : {};

export const limitFields = (limits: FlowLimits | undefined) =>
  limits && { parallelism: limits.parallelism, rate: limits.rate, period: (limits.periodMs ?? SECOND) / SECOND };

export function viewMessage(row: OpenedMessage) {
  const details = row.details as MessageDetails;
  const secrets = row.payload.secrets as MessageSecrets | undefined;
  return {
    messageId: row.id,
    url: publishedUrl(row),
    topicName: details.topicName,
    endpointName: details.endpointName,
    method: row.method,
    header: sentHeaders(row.payload.headers, row.content_type, details.redact),
    ...bodyFields(row.payload.body, details.redact?.body),
    maxRetries: row.max_attempts - 1,
    retryDelayExpression: details.retryDelay,
    notBefore: (row.scheduled_at ?? row.created_at).getTime(),
    createdAt: row.created_at.getTime(),
    callback: secrets?.callback?.url,
    failureCallback: secrets?.failureCallback?.url,
    queueName: nameUnder(QUEUE_PREFIX, row.queue),
    scheduleId: details.scheduleId,
    // The JavaScript SDK reads the first spelling, and the others the second.
    callerIp: details.callerIp,
    callerIP: details.callerIp,
    flowControlKey: nameUnder(FLOW_PREFIX, row.queue),
    ...limitFields(details.flowLimits),
    ...labelFields(row.labels),
  };
}

/** A message's id in the dead-letter queue is its own. A response may echo the body, so it is hidden with it. */
export function viewDeadLetter(row: OpenedMessage) {
  return {
    ...viewMessage(row),
    dlqId: row.id,
    responseStatus: row.response_status ?? 0,
    responseBody: bodyFields(Buffer.from(row.last_excerpt ?? ''), (row.details as MessageDetails).redact?.body).body,
  };
}

/** What each event of a message says about it. Unlike elsewhere, the log has bodies in base64. */
export function viewLogSubject(row: OpenedMessage) {
  const { body, bodyBase64, ...message } = viewMessage(row);
  const isHidden = (row.details as MessageDetails).redact?.body;
  return {
    ...message,
    retryDelayExpr: message.retryDelayExpression,
    body: isHidden ? body : (bodyBase64 ?? (body && row.payload.body.toString('base64'))),
  };
}
