// Every list and every detail of deliveries is read here. Routes only say which, and may show fewer fields.
import type { IncomingMessage } from 'node:http';
import type { Kind } from '@sendwell/core/delivery/model';
import { openPayload } from '@sendwell/core/delivery/payload';
import { notFound } from '@sendwell/core/errors';
import { toPageById } from '@sendwell/core/paging';
import { historyCutoff, isHidden, type Project } from '@sendwell/core/projects/project';
import { nounOf } from '@sendwell/core/requests/kinds';
import type { DeliveryDetail } from '@sendwell/core/requests/objects';
import { viewDetail, viewItem } from '@sendwell/core/requests/views';
import { type DeliveryRef, findDetail, findFullDelivery } from '@sendwell/store/deliveries/find';
import { listAcrossKinds, type ListingOfKinds } from '@sendwell/store/lists/across-kinds';
import type { ApiContext } from '../context.ts';
import { stopIfHungUp } from '../hang-up.ts';

export const requestRef = (project: Project, id: string): DeliveryRef => ({
  projectId: project.id,
  kind: 'request',
  id,
});

/** A page of the project's deliveries within its plan's history, newest first. Given `req`, it stops if the caller hangs up. */
export async function readPage(
  { store }: ApiContext,
  { project, req }: { project: Project; req?: IncomingMessage },
  { kinds, limit, ...listing }: Omit<ListingOfKinds, 'projectId' | 'cutoff'>,
) {
  const now = store.clock.now();
  // A match on a URL that is not shown would confirm a guess at it.
  const isSearchable = (kind: Kind) =>
    !listing.filter?.url || !store.policyFor({ kind, endpoint_id: null }).showsOnlyOrigin;
  const rows = await listAcrossKinds(store.db, {
    ...listing,
    kinds: [...new Set(kinds)].filter(isSearchable),
    projectId: project.id,
    cutoff: historyCutoff(project, now),
    limit: limit + 1,
    beforeStep: req && (() => stopIfHungUp(req)),
  });
  const endpointOf = await store.directory.labels(
    store.db,
    rows.map(({ origin }) => origin),
  );
  return toPageById(rows, limit, (row) => viewItem(row, store.policyFor(row), endpointOf(row.origin), now));
}

export async function readDetail(
  { store }: ApiContext,
  project: Project,
  id: string,
  kind: Kind = 'request',
): Promise<DeliveryDetail> {
  const ref = { projectId: project.id, kind, id };
  const row = await findDetail(store, ref);
  if (!row || isHidden(row, project, store.clock.now())) throw notFound(nounOf(kind));
  const policy = store.policyFor(row);
  const endpointOf = await store.directory.labels(store.db, [row.origin]);
  const full = policy.describe && (await findFullDelivery(store.db, ref));
  return {
    ...viewDetail(row, policy, endpointOf(row.origin), store.clock.now()),
    ...(full && policy.describe!(openPayload(store.keyring, project.id, full.payload))),
  };
}
