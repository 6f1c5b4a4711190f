import { MIB } from '@sendwell/core/bytes';
import { LIGHT_PAYLOAD_BYTES } from '@sendwell/core/queues/fetch';
import { Batcher } from '@sendwell/runtime/batcher';
import { FairTurns } from '@sendwell/runtime/fair-turns';
import type { Store } from '@sendwell/store/db/store';
import { LRUCache } from 'lru-cache';
import { type EventRef, readEventPayloads } from '../store/events/payloads.ts';

const EVENTS_PER_READ = 500;
/** Another tenant's body may have to wait for one read, so reads are kept short. */
const BYTES_PER_READ = MIB;
/** How much of one tenant's is signed and sent in a turn of the event loop. */
const BYTES_PER_TURN = MIB / 2;
const MAX_CACHED_BYTES = 16 * MIB;
/** Roughly what an entry takes beside the body. */
const ENTRY_BYTES = 500;

interface Wanted extends EventRef {
  tenant: string | null;
  bytes: number;
}

const ownerOf = ({ project_id, tenant }: Wanted) => `${project_id} ${tenant}`;

/** Gives a reader that opens an event's body once for all its endpoints, or undefined if it is no longer stored. */
export function cachedEventBodies({ db, keyring }: Store) {
  const turns = new FairTurns(BYTES_PER_TURN);
  const reads = new Batcher<Wanted, Buffer | undefined>({
    weigh: ({ bytes }) => 1 / EVENTS_PER_READ + bytes / BYTES_PER_READ,
    ownerOf,
    async flush(events) {
      const sealed = await readEventPayloads(db, events);
      return events.map(({ id }) => sealed.get(id));
    },
  });
  const cache = new LRUCache<string, Buffer, Wanted>({
    maxSize: MAX_CACHED_BYTES,
    sizeCalculation: (body) => ENTRY_BYTES + body.length,
    ignoreFetchAbort: true,
    fetchMethod: (_id, _stale, { context: event }) =>
      reads.add(event).then((sealed) => sealed && keyring.open(sealed, event.project_id)),
  });
  return async (event: Wanted) => {
    const body = await cache.fetch(event.id, { context: event });
    // All the requests that wait for one large body would otherwise sign it in the same turn.
    if (event.bytes > LIGHT_PAYLOAD_BYTES) await turns.wait(ownerOf(event), event.bytes);
    return body;
  };
}
