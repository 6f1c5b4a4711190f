// What the actions on one delivery and on many have in common.
import type { Delivery, Kind } from '@sendwell/core/delivery/model';
import type { Action } from '@sendwell/core/delivery/policy';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { conflict, notFound } from '@sendwell/core/errors';
import { isHidden, type Project } from '@sendwell/core/projects/project';
import { nounOf } from '@sendwell/core/requests/kinds';
import type { Sql } from '@sendwell/store/db/sql';
import type { Store } from '@sendwell/store/db/store';
import { wakeupsAfterChange } from '@sendwell/store/deliveries/columns';
import { findFullDelivery, type FullDelivery } from '@sendwell/store/deliveries/find';
import type { ApiContext } from '../context.ts';

/** The deliveries that an action changed or made, and the wake-ups to publish after its commit. */
export interface Change {
  rows: Delivery[];
  wakeups: Wakeups;
}

export const changeOf = (rows: Delivery[]): Change => ({ rows, wakeups: wakeupsAfterChange(rows) });

export async function commitChange({ store, wakeups }: ApiContext, make: (sql: Sql) => Promise<Change>) {
  const change = await store.db.transaction(make);
  wakeups.publish(change.wakeups);
  return change.rows;
}

/** Finds a delivery of the project that can take the action. A replay has its own answer for what the plan hides. */
export async function findFor(
  action: Action,
  { db, clock, policyFor }: Store,
  project: Project,
  id: string,
  kind: Kind,
): Promise<FullDelivery> {
  const delivery = await findFullDelivery(db, { projectId: project.id, kind, id });
  if (!delivery || (action !== 'replay' && isHidden(delivery, project, clock.now()))) throw notFound(nounOf(kind));
  const refusal = await policyFor(delivery).refusal?.(action, delivery);
  if (refusal) throw conflict(refusal);
  return delivery;
}
