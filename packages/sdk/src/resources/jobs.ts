import { type List, listOf } from '../list.ts';
import type { CallOptions, CreateOptions } from '../transport.ts';
import type {
  BulkJobsInput,
  BulkRetryResult,
  CancelledChain,
  Catalogue,
  CatalogueInput,
  ChildJobInput,
  EnqueuedJob,
  Job,
  JobDetail,
  JobFilter,
  JobPage,
  RootJobInput,
} from '../types/jobs.ts';
import type { BulkResult } from '../types/requests.ts';
import { bulkCall } from './bulk.ts';
import { Resource, route } from './resource.ts';

export class Jobs extends Resource {
  async enqueue(job: RootJobInput | ChildJobInput, options?: CreateOptions): Promise<EnqueuedJob> {
    return this.post('/jobs', 'key', job, options);
  }

  /** Newest first. */
  list(filter?: JobFilter, options?: CallOptions): List<Job, JobPage> {
    return listOf(this.transport, '/jobs', filter, options);
  }

  async get(id: string, options?: CallOptions): Promise<JobDetail> {
    return this.read(route`/jobs/${id}`, options);
  }

  /** Makes a dead or cancelled job pending again, with a fresh budget. */
  async retry(id: string, options?: CreateOptions): Promise<{ job: Job }> {
    return this.post(route`/jobs/${id}/retry`, 'key', {}, options);
  }

  /** For a pending or retrying job. */
  async cancel(id: string, options?: CreateOptions): Promise<{ job: Job }> {
    return this.post(route`/jobs/${id}/cancel`, 'key', {}, options);
  }

  /** Takes dead jobs, or cancelled ones if the filter says so. */
  async retryMany(input: BulkJobsInput, options?: CreateOptions): Promise<BulkRetryResult> {
    return bulkCall(this.transport, '/jobs/retry', input, options);
  }

  /** Running jobs finish, and are not retried. */
  async cancelMany(input: BulkJobsInput, options?: CreateOptions): Promise<BulkResult> {
    return bulkCall(this.transport, '/jobs/cancel', input, options);
  }

  /** Cancels the chain's waiting jobs, and refuses new children. */
  async cancelChain(originalRequestId: string, options?: CreateOptions): Promise<CancelledChain> {
    return this.post('/jobs/cancel-chain', 'key', { original_request_id: originalRequestId }, options);
  }
}

/** The catalogue of operations that jobs may call. */
export class Operations extends Resource {
  /** Replaces the whole catalogue. */
  async set(json: CatalogueInput, options?: CallOptions): Promise<Catalogue> {
    return this.put('/operations', json, options);
  }

  async get(options?: CallOptions): Promise<Catalogue> {
    return this.read('/operations', options);
  }
}
