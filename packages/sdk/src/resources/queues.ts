import { type List, listOf } from '../list.ts';
import type { CallOptions } from '../transport.ts';
import type { Paging } from '../types/common.ts';
import type { DeletedQueue, Destination, Queue, QueueInput } from '../types/queues.ts';
import { Resource, route } from './resource.ts';

export class Queues extends Resource {
  list(paging?: Paging, options?: CallOptions): List<Queue> {
    return listOf(this.transport, '/queues', paging, options);
  }

  async get(name: string, options?: CallOptions): Promise<Queue> {
    return this.read(route`/queues/${name}`, options);
  }

  /** Creates or changes a queue's limits. They apply to what is already waiting too. */
  async set(name: string, json: QueueInput, options?: CallOptions): Promise<Queue> {
    return this.put(route`/queues/${name}`, json, options);
  }

  /** A `ConflictError` while it holds unfinished work. */
  async delete(name: string, options?: CallOptions): Promise<DeletedQueue> {
    return this.remove(route`/queues/${name}`, options);
  }

  async pause(name: string, options?: CallOptions): Promise<Queue> {
    return this.post(route`/queues/${name}/pause`, 'harmless', {}, options);
  }

  async resume(name: string, options?: CallOptions): Promise<Queue> {
    return this.post(route`/queues/${name}/resume`, 'harmless', {}, options);
  }
}

export class Destinations extends Resource {
  /** The health and backlog of each origin. */
  list(paging?: Paging, options?: CallOptions): List<Destination> {
    return listOf(this.transport, '/destinations', paging, options);
  }
}
