import { conflict } from '../errors.ts';
import type { NewDelivery } from './factory.ts';
import type { Delivery } from './model.ts';

/** A dedupe key may refresh what is sent, but never redirect it or change whose work it is. */
export function assertSameTarget(live: Delivery, incoming: NewDelivery): void {
  const fields =
    incoming.kind === 'job' ? (['operation_id', 'user_id'] as const) : (['url', 'method', 'queue'] as const);
  const other = fields.find((field) => live[field] !== incoming[field]);
  if (other) throw conflict(`This dedupe_key is held by a live ${incoming.kind} with another ${other}`);
}
