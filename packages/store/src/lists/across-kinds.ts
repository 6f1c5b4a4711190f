import { ID_PREFIX, type Kind } from '@sendwell/core/delivery/model';
import type { ItemRow } from '@sendwell/core/requests/views';
import type { Database } from '../db/sql.ts';
import { listSummaries } from './list.ts';
import type { Listing } from './listing.ts';

export type ListingOfKinds = Omit<Listing, 'kind' | 'oldestFirst' | 'until'> & { kinds: readonly Kind[] };

/** What follows an id's prefix sorts by time, whatever the kind. */
const withoutPrefix = (id: string) => id.slice(id.indexOf('_'));

/**
 * One list of several kinds, newest first. The cursor may be an id of any kind. The kinds are read in turn, so a list takes
 * one connection, and once the page is full the others are searched only as far back as it reaches.
 */
export async function listAcrossKinds(db: Database, { kinds, ...listing }: ListingOfKinds): Promise<ItemRow[]> {
  let page: ItemRow[] = [];
  for (const kind of kinds) {
    const ofKind = (id: string | undefined) => id && ID_PREFIX[kind] + withoutPrefix(id);
    const bounds = { cursor: ofKind(listing.cursor), until: ofKind(page[listing.limit - 1]?.id) };
    page = page
      .concat(await listSummaries(db, { ...listing, kind, ...bounds }))
      .sort((a, b) => (withoutPrefix(a.id) < withoutPrefix(b.id) ? 1 : -1))
      .slice(0, listing.limit);
  }
  return page;
}
