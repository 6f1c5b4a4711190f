import { type List, listOf } from '../list.ts';
import type { CallOptions, CreateOptions } from '../transport.ts';
import type { Paging } from '../types/common.ts';
import type {
  BulkCancelInput,
  BulkKind,
  BulkReplayInput,
  BulkReplayResult,
  DeliveryDetail,
  DeliveryFilter,
  DeliverySummary,
  EnqueuedRequest,
  ReplayInput,
} from '../types/requests.ts';
import { bulkCall } from './bulk.ts';
import { Resource, route } from './resource.ts';

/** Everything that is sent, of any kind. */
export class Deliveries extends Resource {
  /** Newest first. Of every kind, unless the filter names some. */
  list(filter?: DeliveryFilter & Paging, options?: CallOptions): List<DeliverySummary> {
    return listOf(this.transport, '/deliveries', filter, options);
  }

  async get(id: string, options?: CallOptions): Promise<DeliveryDetail> {
    return this.read(route`/deliveries/${id}`, options);
  }

  async cancel(id: string, options?: CallOptions): Promise<DeliveryDetail> {
    return this.post(route`/deliveries/${id}/cancel`, 'harmless', {}, options);
  }

  /** A job keeps its id, and any other kind is copied. Only a request can be given another `url`. */
  async replay(id: string, overrides: ReplayInput = {}, options?: CreateOptions): Promise<EnqueuedRequest> {
    return this.post(route`/deliveries/${id}/replay`, 'key', overrides, options);
  }

  /** Ends a delay, the wait for a retry or a workflow's sleep. Limits still apply. */
  async sendNow(id: string, options?: CreateOptions): Promise<DeliveryDetail> {
    return this.post(route`/deliveries/${id}/send-now`, 'key', {}, options);
  }

  async cancelMany(input: BulkCancelInput & BulkKind, options?: CreateOptions): Promise<BulkReplayResult> {
    return bulkCall(this.transport, '/deliveries/cancel', input, options);
  }

  async replayMany(input: BulkReplayInput & BulkKind, options?: CreateOptions): Promise<BulkReplayResult> {
    return bulkCall(this.transport, '/deliveries/replay', input, options);
  }

  /** Takes their replays, callbacks and responses too. It cannot be undone. */
  async eraseMany(input: BulkCancelInput & BulkKind, options?: CreateOptions): Promise<BulkReplayResult> {
    return bulkCall(this.transport, '/deliveries/erase', input, options);
  }

  async sendNowMany(input: BulkCancelInput & BulkKind, options?: CreateOptions): Promise<BulkReplayResult> {
    return bulkCall(this.transport, '/deliveries/send-now', input, options);
  }
}
