import { randomUUID } from 'node:crypto';
import { signAssertion } from '@sendwell/core/jobs/assertion';
import { webhookHeaders } from '@sendwell/core/signing';
import { encodeJson } from '../json.ts';
import type { Authority } from '../types/jobs.ts';
import { keysOf, secretsOf, type Secrets } from './secrets.ts';

interface SignOptions {
  /** As for verifying. The first secret signs. */
  secrets: Secrets;
  /** Any JSON value. */
  body?: unknown;
  /** In place of `body`: text, which is signed as it is. */
  rawBody?: string;
  /** Default `application/json` for a `body`, and none for a `rawBody`. */
  contentType?: string;
  /** Default POST. */
  method?: string;
  /** Default 1. */
  attempt?: number;
  /** Default now. Give an old time to test that a replayed call is refused. */
  signedAt?: Date;
}

export interface SignDeliveryOptions extends SignOptions {
  /** Default: a new id. Give the same one twice to test a repeated delivery. */
  webhookId?: string;
  /** Default: the `webhookId`. */
  requestId?: string;
}

export interface SignJobOptions extends SignOptions {
  operationId: string;
  userId: string;
  /** The path and query that the test will call. */
  url: string;
  jobId?: string;
  originalRequestId?: string;
  authority?: Authority;
}

/** Pass it to `fetch`, `new Request` or `verifyDelivery`, or give its `headers` and `body` to supertest. */
export interface SignedRequest {
  method: string;
  headers: Record<string, string>;
  body: string;
}

const testId = (prefix: string) => `${prefix}_${randomUUID().replaceAll('-', '')}`;

function unsigned({ body, rawBody, contentType, method = 'POST' }: SignOptions): SignedRequest {
  if (body !== undefined && rawBody !== undefined) throw new TypeError('Give body or rawBody, not both');
  const type = contentType ?? (body === undefined ? undefined : 'application/json');
  const content = body === undefined ? (rawBody ?? '') : encodeJson(body);
  return { method: method.toUpperCase(), headers: type ? { 'content-type': type } : {}, body: content };
}

/** Makes a delivery as Sendwell would sign it, for the tests of a service that receives. Nothing is sent. */
export function signDelivery(options: SignDeliveryOptions): SignedRequest {
  const { webhookId = testId('req'), requestId = webhookId, attempt = 1, signedAt = new Date() } = options;
  const request = unsigned(options);
  const secret = { current: secretsOf(options.secrets)[0]!, previous: null, rotatedAt: 0 };
  const signature = webhookHeaders(secret, webhookId, Buffer.from(request.body), signedAt.getTime());
  const identity = { 'sendwell-request-id': requestId, 'sendwell-attempt': String(attempt) };
  return { ...request, headers: { ...request.headers, ...signature, ...identity } };
}

/** Makes a job's call with its assertion, for the tests of a service that runs jobs. Nothing is sent. */
export function signJob(options: SignJobOptions): SignedRequest & { url: string } {
  const { url, userId, originalRequestId = testId('call'), signedAt = new Date() } = options;
  const request = unsigned(options);
  const call = {
    sub: userId,
    aud: options.operationId,
    job_id: options.jobId ?? testId('job'),
    attempt: options.attempt ?? 1,
    original_request_id: originalRequestId,
    authority: options.authority ?? { kind: 'request', user_id: userId, request_id: originalRequestId },
    method: request.method,
    path: url,
  };
  const token = signAssertion(call, Buffer.from(request.body), keysOf(options.secrets)[0]!, signedAt.getTime());
  return { ...request, url, headers: { ...request.headers, 'sendwell-assertion': token } };
}
