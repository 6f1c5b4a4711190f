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
const BYTES_PER_TURN = 2 * MIB;
const MAX_CACHED_BYTES = 16 * MIB;
/** Roughly what an entry takes beside the body. */
const ENTRY_BYTES = 500;

interface Wanted extends EventRef {
  tenant: string | null;
  bytes: number;
}

const ownerOf = ({ project_id, tenant }: Wanted) => `${project_id} ${tenant}`;

/** Reads and decrypts an event's body once for all the endpoints that are sent it at about the same time. */
export class EventBodies {
  readonly #store: Store;
  readonly #bodies = new LRUCache<string, Promise<Buffer | undefined>>({ maxSize: MAX_CACHED_BYTES });
  readonly #reads: Batcher<Wanted, Buffer | undefined>;
  readonly #turns = new FairTurns(BYTES_PER_TURN);

  constructor(store: Store) {
    this.#store = store;
    this.#reads = new Batcher({
      weigh: ({ bytes }) => 1 / EVENTS_PER_READ + bytes / BYTES_PER_READ,
      ownerOf,
      async flush(events) {
        const sealed = await readEventPayloads(store.db, events);
        return events.map(({ id }) => sealed.get(id));
      },
    });
  }

  /** Undefined if the event is no longer stored. */
  get(event: Wanted): Promise<Buffer | undefined> {
    let body = this.#bodies.get(event.id);
    if (!body) {
      body = this.#reads.add(event).then((sealed) => sealed && this.#store.keyring.open(sealed, event.project_id));
      this.#bodies.set(event.id, body, { size: ENTRY_BYTES + event.bytes });
      body.catch(() => this.#bodies.delete(event.id));
    }
    // All the requests that wait for one large body would otherwise sign it in the same turn.
    if (event.bytes <= LIGHT_PAYLOAD_BYTES) return body;
    return body.finally(() => this.#turns.wait(ownerOf(event), event.bytes));
  }
}
