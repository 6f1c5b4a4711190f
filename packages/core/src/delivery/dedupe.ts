import { endpointOfLane } from '../endpoints/lane.ts';
import { conflict } from '../errors.ts';
import type { CallbackUrls } from '../requests/callbacks.ts';
import type { NewDelivery } from './factory.ts';
import type { Delivery } from './model.ts';

const URL_TARGET = ['url', 'method', 'queue'] as const;
/** Its origin names the endpoint. Its URL does not count, because the endpoint may have moved. */
const ENDPOINT_TARGET = ['origin', 'path', 'method'] as const;
const JOB_TARGET = ['operation_id', 'user_id'] as const;

function changedPinnedCallback(live: Delivery, incoming: NewDelivery) {
  const [held, given] = [live.details, incoming.details] as (CallbackUrls | null | undefined)[];
  if (!held?.pinned) return undefined;
  return (['callback_url', 'failure_callback_url'] as const).find((field) => held[field] !== given?.[field]);
}

/** A dedupe key may refresh what is sent, but never redirect it or change whose work it is. */
export function assertSameTarget(live: Delivery, incoming: NewDelivery): void {
  const target = endpointOfLane(live.queue) ? ENDPOINT_TARGET : URL_TARGET;
  const fields = incoming.kind === 'job' ? JOB_TARGET : target;
  const differing = fields.find((field) => live[field] !== (incoming[field] ?? null));
  const other = differing === 'origin' ? 'endpoint' : (differing ?? changedPinnedCallback(live, incoming));
  if (other) throw conflict(`This dedupe_key is held by a live ${incoming.kind} with another ${other}`);
}
