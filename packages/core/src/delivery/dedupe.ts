import { conflict } from '../errors.ts';
import type { CallbackUrls } from '../requests/callbacks.ts';
import type { NewDelivery } from './factory.ts';
import type { Delivery } from './model.ts';

function changedPinnedCallback(live: Delivery, incoming: NewDelivery) {
  const [held, given] = [live.details, incoming.details] as (CallbackUrls | null | undefined)[];
  if (!held?.pinned) return undefined;
  return (['callback_url', 'failure_callback_url'] as const).find((field) => held[field] !== given?.[field]);
}

/** A dedupe key may refresh what is sent, but never redirect it or change whose work it is. */
export function assertSameTarget(live: Delivery, incoming: NewDelivery): void {
  const fields =
    incoming.kind === 'job' ? (['operation_id', 'user_id'] as const) : (['url', 'method', 'queue'] as const);
  const other = fields.find((field) => live[field] !== incoming[field]) ?? changedPinnedCallback(live, incoming);
  if (other) throw conflict(`This dedupe_key is held by a live ${incoming.kind} with another ${other}`);
}
