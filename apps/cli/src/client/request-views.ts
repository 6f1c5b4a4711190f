import type { Attempt, EnqueuedRequest, RequestDetail, RequestPayload, RequestSummary } from '@sendwell/sdk/index';
import { type Columns, print, printFields, tableOf, toSecond } from './output.ts';

export const REQUEST_COLUMNS: Columns<RequestSummary> = {
  ID: (request) => request.id,
  STATUS: (request) => request.status,
  CREATED: (request) => toSecond(request.created_at),
  ATTEMPTS: (request) => request.attempt_count,
  RESPONSE: (request) => request.response_status,
  QUEUE: (request) => request.queue,
  REQUEST: (request) => `${request.method} ${request.url}${request.test ? ' (a test)' : ''}`,
};

const describeOwner = (owner: RequestSummary['belongs_to']) => owner && `${owner.type} ${owner.id}`;

export const DELIVERY_COLUMNS: Columns<RequestSummary> = {
  ID: (delivery) => delivery.id,
  KIND: (delivery) => delivery.kind,
  STATUS: (delivery) => delivery.status,
  CREATED: (delivery) => toSecond(delivery.created_at),
  ATTEMPTS: (delivery) => delivery.attempt_count,
  'BELONGS TO': (delivery) => describeOwner(delivery.belongs_to),
  TO: (delivery) => delivery.endpoint_name ?? delivery.url,
  'LAST ERROR': (delivery) => delivery.last_error,
};

export const ATTEMPT_COLUMNS: Columns<Attempt> = {
  ATTEMPT: (attempt) => attempt.attempt_number,
  STARTED: (attempt) => toSecond(attempt.started_at),
  TOOK: (attempt) => `${attempt.duration_ms} ms`,
  RESULT: (attempt) => attempt.response_status_code ?? attempt.error_message,
  RETRY: ({ retry }) => retry && `${toSecond(retry.next_attempt_at)} (${retry.reason}, ${retry.delay_source})`,
  RESPONSE: ({ location, response_cut, response_excerpt }) =>
    [location && `Location: ${location}`, response_cut && `(cut: ${response_cut})`, response_excerpt]
      .filter(Boolean)
      .join(' ') || null,
};

export function printWithAttempts(fields: object, attempts: Attempt[]): void {
  printFields(fields);
  if (attempts.length > 0) print('');
  tableOf(ATTEMPT_COLUMNS)(attempts);
}

export const describeWaiting = (waiting: RequestDetail['waiting']) =>
  waiting && waiting.message + (waiting.until ? ` (until ${toSecond(waiting.until)})` : '');

export const printDetail = ({ attempts, replays, waiting, ...fields }: RequestDetail) =>
  printWithAttempts(
    {
      ...fields,
      belongs_to: describeOwner(fields.belongs_to),
      waiting: describeWaiting(waiting),
      replays: replays.map(({ id, status }) => `${id} ${status}`).join(', ') || null,
    },
    attempts,
  );

/** A file or a pipe gets the exact bytes. A terminal gets text without control characters, which could command it. */
export function printPayload({ body_base64 }: Pick<RequestPayload, 'body_base64'>): void {
  const body = Buffer.from(body_base64, 'base64');
  if (process.stdout.isTTY) for (const line of body.toString().split(/\r?\n/)) print(line);
  else process.stdout.write(body);
}

export function printEnqueued({ id, status, scheduled_at, deduped }: EnqueuedRequest): void {
  const when = status === 'scheduled' ? ` for ${toSecond(scheduled_at)}` : '';
  print(`${id} ${status}${when}${deduped ? ' (its dedupe key matched, so this is the earlier request, updated)' : ''}`);
}
