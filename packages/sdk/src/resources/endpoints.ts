import { type List, listOf } from '../list.ts';
import type { CallOptions, CreateOptions } from '../transport.ts';
import type { Deleted } from '../types/common.ts';
import type {
  CreatedEndpoint,
  Endpoint,
  EndpointDetail,
  EndpointFilter,
  EndpointInput,
  EndpointPatch,
  EndpointSecrets,
  Recovery,
  RecoveryInput,
} from '../types/endpoints.ts';
import type { EnqueuedRequest } from '../types/requests.ts';
import { Resource, route } from './resource.ts';

/** Wherever a method takes an `id`, the endpoint's `key` works too. */
export class Endpoints extends Resource {
  /** With the `key` of an existing endpoint, updates that one and keeps its secret. */
  async create(endpoint: EndpointInput, options?: CreateOptions): Promise<CreatedEndpoint> {
    return this.post('/endpoints', 'key', endpoint, options);
  }

  /** Newest first. */
  list(filter?: EndpointFilter, options?: CallOptions): List<Endpoint> {
    return listOf(this.transport, '/endpoints', filter, options);
  }

  async get(id: string, options?: CallOptions): Promise<EndpointDetail> {
    return this.read(route`/endpoints/${id}`, options);
  }

  /** The change applies to the work that is already waiting too. */
  async update(id: string, json: EndpointPatch, options?: CallOptions): Promise<Endpoint> {
    return this.patch(route`/endpoints/${id}`, json, options);
  }

  /** Cancels its waiting work. */
  async delete(id: string, options?: CallOptions): Promise<Deleted> {
    return this.remove(route`/endpoints/${id}`, options);
  }

  async pause(id: string, options?: CallOptions): Promise<Endpoint> {
    return this.post(route`/endpoints/${id}/pause`, 'harmless', {}, options);
  }

  /** Ends a pause, and also enables an endpoint that was disabled. */
  async resume(id: string, options?: CallOptions): Promise<Endpoint> {
    return this.post(route`/endpoints/${id}/resume`, 'harmless', {}, options);
  }

  /** Enables it, sends it each event that it has missed, once and in order, and makes its retries due. */
  async recover(id: string, json: RecoveryInput = {}, options?: CreateOptions): Promise<Recovery> {
    return this.long({ method: 'POST', path: route`/endpoints/${id}/recover`, repeat: 'key', json }, options);
  }

  /** Sends it one sample event. With a `type`, the event's data is that type's example. */
  async test(id: string, sample: { type?: string } = {}, options?: CreateOptions): Promise<EnqueuedRequest> {
    return this.post(route`/endpoints/${id}/test`, 'key', sample, options);
  }

  async secret(id: string, options?: CallOptions): Promise<EndpointSecrets> {
    return this.read(route`/endpoints/${id}/secret`, options);
  }

  /** The old secret signs beside the new one for 24 hours. */
  async rotateSecret(id: string, next: { secret?: string } = {}, options?: CreateOptions): Promise<EndpointSecrets> {
    return this.post(route`/endpoints/${id}/secret/rotate`, 'key', next, options);
  }
}
