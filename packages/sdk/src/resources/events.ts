import { type List, listOf } from '../list.ts';
import type { CallOptions, CreateOptions } from '../transport.ts';
import type { Paging } from '../types/common.ts';
import type { Erasure } from '../types/endpoints.ts';
import type {
  DeletedEventType,
  EventDetail,
  EventFilter,
  EventInput,
  EventPayload,
  EventSummary,
  EventType,
  EventTypeInput,
  PublishedEvent,
} from '../types/events.ts';
import { Resource, route } from './resource.ts';

export class Events extends Resource {
  /** Resolves once a request is stored for each of the tenant's endpoints that wants this type. */
  async create(event: EventInput, options?: CreateOptions): Promise<PublishedEvent> {
    return this.post('/events', 'key', event, options);
  }

  /** Up to 1,000 events and 16 MiB, all or none. The items come back in the same order. */
  async createBatch(events: EventInput[], options?: CreateOptions): Promise<{ items: PublishedEvent[] }> {
    return this.post('/events/batch', 'key', { events }, options);
  }

  /** Newest first. A `for await` over a search goes on through pages that are short or empty. */
  list(filter?: EventFilter, options?: CallOptions): List<EventSummary> {
    return listOf(this.transport, '/events', filter, options);
  }

  async get(id: string, options?: CallOptions): Promise<EventDetail> {
    return this.read(route`/events/${id}`, options);
  }

  /** Erases it with its deliveries. */
  async erase(id: string, options?: CallOptions): Promise<Erasure> {
    return this.remove(route`/events/${id}`, options);
  }

  /** Needs a key with the scope `payloads`. Each read is listed in the audit. */
  async payload(id: string, options?: CallOptions): Promise<EventPayload> {
    return this.read(route`/events/${id}/payload`, options);
  }
}

/** Descriptions and examples, which tenants see in the portal. An event's type needs no entry here. */
export class EventTypes extends Resource {
  list(paging?: Paging, options?: CallOptions): List<EventType> {
    return listOf(this.transport, '/event-types', paging, options);
  }

  async get(name: string, options?: CallOptions): Promise<EventType> {
    return this.read(route`/event-types/${name}`, options);
  }

  async set(name: string, json: EventTypeInput, options?: CallOptions): Promise<EventType> {
    return this.put(route`/event-types/${name}`, json, options);
  }

  async delete(name: string, options?: CallOptions): Promise<DeletedEventType> {
    return this.remove(route`/event-types/${name}`, options);
  }
}
