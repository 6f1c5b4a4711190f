import { describeError, type Problems } from '@sendwell/core/errors';
import { parseRelayedJson } from '@sendwell/core/json';
import type { EventInput, RequestInput, Sendwell, SendwellError } from '@sendwell/sdk/index';
import type { OutboxKind } from '@sendwell/sdk/outbox';
import type { OutboxRow, Refusal } from './outbox-table.ts';

/** A row, as an item of a batch call. */
export interface Item {
  id: string;
  kind: OutboxKind;
  input: object;
}

/** The batch call for each kind of row. */
export const SENDERS: Record<OutboxKind, (client: Sendwell, inputs: object[]) => Promise<unknown>> = {
  request: (client, inputs) => client.requests.createBatch(inputs as RequestInput[]),
  event: (client, inputs) => client.events.createBatch(inputs as EventInput[]),
};

/** Rows may be written by plain SQL in any language, so nothing about them is taken for granted. */
export function readRow({
  id,
  kind,
  payload,
  idempotency_key,
  earlier_try_at,
  key_expired,
}: OutboxRow): Item | Refusal {
  if (key_expired) {
    const reason =
      `It was sent at ${earlier_try_at!.toISOString()} with no known outcome, and Sendwell may have forgotten its key. ` +
      'Delete this row if it arrived. Otherwise set first_sent_at and refused_at to null';
    return { id, code: 'outcome_unknown', reason };
  }
  const unreadable = (reason: string) => ({ id, code: 'unreadable', reason });
  if (!Object.hasOwn(SENDERS, kind)) return unreadable(`The kind must be ${Object.keys(SENDERS).join(' or ')}`);
  if (payload === null) return { id, code: 'payload_too_large', reason: 'The payload is larger than any call may be' };
  if (!payload.trimStart().startsWith('{')) return unreadable('The payload must be a JSON object');
  try {
    const given = parseRelayedJson(payload.trim()) as { idempotency_key?: unknown };
    return {
      id,
      kind: kind as OutboxKind,
      input: { ...given, idempotency_key: given.idempotency_key ?? idempotency_key },
    };
  } catch (error) {
    return unreadable(describeError(error).message);
  }
}

/** Reads problems that are keyed as `requests.3.url`, and gives each with its item's index in the batch. */
export const problemsOf = ({ details }: SendwellError) =>
  Object.entries(details as Problems).flatMap(([path, messages]) => {
    const [, index, field] = /^\w+\.(\d+)\.(.*)$/s.exec(path) ?? [];
    return index ? { index: Number(index), text: `${field}: ${messages.join(', ')}` } : [];
  });
