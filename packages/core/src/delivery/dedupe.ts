import { conflict } from '../errors.ts';
import { upsertedCallbacks } from '../requests/callbacks.ts';
import { type NewDelivery, OPTIONS, rowOf } from './factory.ts';
import type { Delivery } from './model.ts';

const URL_TARGET = ['url', 'method', 'queue', 'tenant'] as const;
/** Its origin names the endpoint. Its URL does not count, because the endpoint may have moved. */
const ENDPOINT_TARGET = ['origin', 'path', 'method'] as const;
const JOB_TARGET = ['operation_id', 'user_id'] as const;

/** A dedupe key may refresh what is sent, but never redirect it or change whose work it is. */
export function assertSameTarget(live: Delivery, incoming: NewDelivery): void {
  const target = live.endpoint_id ? ENDPOINT_TARGET : URL_TARGET;
  const fields = incoming.kind === 'job' ? JOB_TARGET : target;
  const differing = fields.find((field) => live[field] !== (incoming[field] ?? null));
  const other = differing === 'origin' ? 'endpoint' : differing;
  if (other) throw conflict(`This dedupe_key is held by a live ${incoming.kind} with another ${other}`);
}

/** What a live delivery becomes through an upsert. A job stays in the chain that first enqueued it. */
export function upserted(live: Delivery, incoming: NewDelivery): NewDelivery {
  assertSameTarget(live, incoming);
  const omitted = OPTIONS.filter((name) => !incoming.given!.includes(name));
  return {
    ...incoming,
    ...Object.fromEntries(omitted.map((name) => [name, live[name]])),
    ...(live.kind === 'job'
      ? {
          details: live.details!,
          original_request_id: live.original_request_id!,
          parent_job_id: live.parent_job_id ?? undefined,
        }
      : { details: upsertedCallbacks(live.details ?? {}, incoming.details) }),
  };
}

/** The live row as it will be after the upsert, for responses that are written in the same commit. */
export function rowAfter(live: Delivery, merged: NewDelivery): Delivery {
  const { id, created_at, started_at, last_started_at, status, due_at } = live;
  const row = { ...rowOf(merged), id, created_at, started_at, last_started_at };
  if (status === 'delivering') return { ...row, status };
  return row.status === 'queued' && due_at < row.due_at ? { ...row, due_at } : row;
}
