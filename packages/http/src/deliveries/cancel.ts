import type { Delivery } from '@sendwell/core/delivery/model';
import { cancelDeliveries, type Cancellation } from '@sendwell/store/deliveries/cancel';
import type { ApiContext } from '../context.ts';

/** Cancels deliveries in a transaction of its own, and gives the rows that changed. Running ones finish, and are not retried. */
export async function cancelNow({ store, wakeups }: ApiContext, projectId: string, ids: string[]): Promise<Delivery[]> {
  const cancellation: Cancellation = { projectId, ids, reason: 'cancelled-by-admin', running: 'mark' };
  const cancelled = await store.db.transaction((sql) => cancelDeliveries(sql, store, cancellation));
  wakeups.publish(cancelled.wakeups);
  return cancelled.rows;
}
