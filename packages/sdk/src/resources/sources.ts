import { type List, listOf } from '../list.ts';
import type { CallOptions } from '../transport.ts';
import type { Deleted, Paging } from '../types/common.ts';
import type { Source, SourceInput, SourcePatch, SourceSecrets } from '../types/events.ts';
import { Resource, route } from './resource.ts';

/** Wherever a method takes an `id`, the source's `key` works too. */
export class Sources extends Resource {
  /** With the `key` of an existing source, updates that one and keeps its URL. */
  async create(source: SourceInput, options?: CallOptions): Promise<Source> {
    return this.post('/sources', 'harmless', source, options);
  }

  /** Newest first. */
  list(paging?: Paging, options?: CallOptions): List<Source> {
    return listOf(this.transport, '/sources', paging, options);
  }

  async get(id: string, options?: CallOptions): Promise<Source> {
    return this.read(route`/sources/${id}`, options);
  }

  /** After a change of `secret`, the old one is accepted for 24 more hours. */
  async update(id: string, json: SourcePatch, options?: CallOptions): Promise<Source> {
    return this.patch(route`/sources/${id}`, json, options);
  }

  /** Deletes its endpoints too, and cancels their waiting work. */
  async delete(id: string, options?: CallOptions): Promise<Deleted> {
    return this.remove(route`/sources/${id}`, options);
  }

  /** Calls are still accepted, and wait. */
  async pause(id: string, options?: CallOptions): Promise<Source> {
    return this.post(route`/sources/${id}/pause`, 'harmless', {}, options);
  }

  async resume(id: string, options?: CallOptions): Promise<Source> {
    return this.post(route`/sources/${id}/resume`, 'harmless', {}, options);
  }

  async secret(id: string, options?: CallOptions): Promise<SourceSecrets> {
    return this.read(route`/sources/${id}/secret`, options);
  }
}
