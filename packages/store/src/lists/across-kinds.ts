import { ID_PREFIX, type Kind } from '@sendwell/core/delivery/model';
import type { SummaryRow } from '@sendwell/core/requests/objects';
import type { Database } from '../db/sql.ts';
import { listSummaries } from './list.ts';
import type { Listing } from './listing.ts';

/** What follows an id's prefix sorts by time, whatever the kind. */
const withoutPrefix = (id: string) => id.slice(id.indexOf('_'));

/** One list of several kinds, newest first. The cursor may be an id of any kind. */
export async function listAcrossKinds(
  db: Database,
  kinds: readonly Kind[],
  { cursor, ...listing }: Omit<Listing, 'kind' | 'oldestFirst'>,
): Promise<SummaryRow[]> {
  const lists = await Promise.all(
    kinds.map((kind) =>
      listSummaries(db, { ...listing, kind, cursor: cursor && ID_PREFIX[kind] + withoutPrefix(cursor) }),
    ),
  );
  return lists
    .flat()
    .sort((a, b) => (withoutPrefix(a.id) < withoutPrefix(b.id) ? 1 : -1))
    .slice(0, listing.limit);
}
