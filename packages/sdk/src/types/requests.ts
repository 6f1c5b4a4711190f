import type * as api from '../generated/api.ts';
import type { Duration, Method, Paging, Time } from './common.ts';
import type { Field, With } from './derive.ts';

export type RequestInput = api.CreateRequestBody;
export type ReplayInput = api.ReplayRequestBody;

/** Give one of the two. */
export type RequestTiming = api.MoveRequestBody;

/** What to send, and how. A schedule's request has these fields too. */
export type RequestContent = Pick<RequestInput, keyof RequestInput & keyof Field<api.CreateScheduleBody, 'request'>>;

export type EnqueuedRequest = api.CreateRequestResponse;
export type RequestPage = api.ListRequestsResponse;
export type RequestSummary = RequestPage['items'][number];
export type RequestDetail = api.GetRequestResponse;
export type RequestStatus = RequestDetail['status'];
export type RequestResponse = api.GetRequestResponseResponse;
export type RequestPayload = api.GetRequestPayloadResponse;
export type Attempt = RequestDetail['attempts'][number];

/** Why and when an attempt is followed by another. */
export type Retry = Field<Attempt, 'retry'>;

export interface QuickSendOptions {
  method?: Method;
  /** For the destination. */
  headers?: Record<string, string>;
  content_type?: string;
  delay?: Duration;
  scheduled_at?: Time;
  max_attempts?: number;
  timeout?: Duration;
  queue?: string;
}

export interface RequestFilter extends Omit<api.ListRequestsQuery, 'status' | 'metadata' | keyof Paging> {
  status?: RequestStatus | RequestStatus[];
  /** Top-level values of the metadata, all of which must match. */
  metadata?: Record<string, string | number | bigint | boolean>;
}

interface BulkFilter {
  /** A member that is undefined is refused, so that an unset variable never widens the call. */
  filter?: RequestFilter | null;
}

export type BulkCancelInput = With<api.CancelRequestsBody, BulkFilter>;
export type BulkReplayInput = With<api.ReplayRequestsBody, BulkFilter>;
export type BulkResult = api.CancelRequestsResponse;
export type BulkReplayResult = api.ReplayRequestsResponse;

export type DeliverySummary = api.ListDeliveriesResponse['items'][number];
export type DeliveryKind = DeliverySummary['kind'];
export type DeliveryDetail = api.GetDeliveryResponse;
export type BulkKind = Pick<api.CancelDeliveriesBody, 'kind'>;
/** The kinds whose replay is a copy. */
export type ReplayableKind = Exclude<DeliveryKind, 'job' | 'step' | 'step_callback'>;

export interface DeliveryFilter extends RequestFilter {
  kind?: DeliveryKind | DeliveryKind[];
}
