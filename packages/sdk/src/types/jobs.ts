import type * as api from '../generated/api.ts';
import type { Paging } from './common.ts';
import type { Field, With } from './derive.ts';

export type Job = api.GetJobResponse['job'];
export type JobStatus = Job['status'];
export type TerminalReason = Field<Field<Job, 'result'>, 'terminal_reason'>;
export type JobDetail = api.GetJobResponse;
export type EnqueuedJob = api.EnqueueJobResponse;
export type JobFilter = With<api.ListJobsQuery, Paging>;
export type JobPage = api.ListJobsResponse;
export type CancelledChain = api.CancelChainResponse;
export type ScheduledJob = Field<api.CreateScheduleBody, 'job'>;

/** Why a job may act for its user. */
export type Authority = Field<api.EnqueueJobBody, 'authority'>;

/** The arguments of an operation, at most 16 KB in all. */
export type JobRequest = Field<api.EnqueueJobBody, 'request'>;

export type JobContent = Omit<
  api.EnqueueJobBody,
  'enqueued_by_operation_id' | 'authority' | 'original_request_id' | 'parent_job_id'
>;

/** Starts a chain. */
export interface RootJobInput extends JobContent {
  enqueued_by_operation_id: string;
  authority: Authority;
  /** Names the chain. Default: the authority's `request_id`, else the id of this call. */
  original_request_id?: string | null;
}

/** Inherits its parent's authority, user and chain. */
export interface ChildJobInput extends JobContent {
  parent_job_id: string;
}

export type CatalogueInput = api.PutOperationsBody;
export type Catalogue = api.GetOperationsResponse;
export type Operation = Catalogue['operations'][number];
export type OperationSettings = Field<Field<CatalogueInput, 'settings'>, string>;

export type BulkJobsInput = api.CancelJobsBody;
export type BulkRetryResult = api.RetryJobsResponse;
