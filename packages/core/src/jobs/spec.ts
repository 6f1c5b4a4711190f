// Turns a job into a delivery. The delivery's sealed body is the job's whole `request`.
import { randomUUID } from 'node:crypto';
import type { DeliverySpec } from '../delivery/factory.ts';
import type { Delivery } from '../delivery/model.ts';
import { invalid, ApiError } from '../errors.ts';
import { MAX_DELAY_MS } from '../fields.ts';
import { parseJson, stringifyJson } from '../json.ts';
import { SECOND } from '../time.ts';
import { type Catalogue, CRON_CALLER_PREFIX, type ResolvedCall } from './catalogue.ts';
import type { Authority, CronJob, EnqueueJob, JobRequest } from './schemas.ts';

const JOB_QUEUE = 'sendwell/jobs';

/** A job's `details` column. */
export interface JobDetails {
  authority: Authority;
  enqueued_by_operation_id: string;
  /** Set on every job that a chain cancel found, finished or not, so that none of them has children afterwards. */
  chain_cancelled?: true;
}

export interface Lineage {
  authority: Authority;
  caller: string;
  original_request_id: string;
  parent_job_id?: string;
}

export type Parent = Pick<Delivery, 'id' | 'operation_id' | 'original_request_id' | 'details'>;

export const childLineage = (parent: Parent): Lineage => ({
  authority: (parent.details as JobDetails).authority,
  caller: parent.operation_id!,
  original_request_id: parent.original_request_id!,
  parent_job_id: parent.id,
});

export function rootLineage(input: EnqueueJob, callId: string): Lineage {
  const authority = input.authority!;
  return {
    authority,
    caller: input.enqueued_by_operation_id!,
    original_request_id: input.original_request_id ?? (authority.kind === 'request' ? authority.request_id : callId),
  };
}

/** A member that is null is left out, like one that was not given. */
export const cleanRequest = (request: JobRequest | null | undefined): JobRequest =>
  Object.fromEntries(Object.entries(request ?? {}).filter(([, value]) => value != null));

export const requestOf = (body: Buffer) => parseJson(body.toString()) as JobRequest;

const content = (job: Pick<CronJob, 'operation_id' | 'request'>, lineage: Lineage) => ({
  kind: 'job' as const,
  queue: JOB_QUEUE,
  body: stringifyJson(cleanRequest(job.request)),
  details: { authority: lineage.authority, enqueued_by_operation_id: lineage.caller } satisfies JobDetails,
  operation_id: job.operation_id,
  user_id: lineage.authority.user_id,
  original_request_id: lineage.original_request_id,
  parent_job_id: lineage.parent_job_id,
});

/** The stored URL only places the job in a lane: each attempt resolves the operation again. */
const target = ({ operation, url }: ResolvedCall) => ({
  url,
  method: operation.method,
  max_attempts: operation.max_attempts,
  timeout_ms: operation.timeout_seconds * SECOND,
  backoff_initial_ms: operation.backoff.initial_ms,
  backoff_max_ms: operation.backoff.max_ms,
});

export function jobSpec(catalogue: Catalogue, input: EnqueueJob, lineage: Lineage, now: number): DeliverySpec {
  if (input.run_at && input.run_at.at > now + MAX_DELAY_MS) throw invalid({ run_at: ['At most 10 years ahead'] });
  return {
    ...content(input, lineage),
    ...target(catalogue.admit(lineage.caller, input.operation_id, input.request ?? {})),
    scheduled_at: input.delay_ms ? Math.ceil(now) + input.delay_ms : input.run_at?.at,
    priority: input.priority ?? undefined,
    dedupe_key: input.dedupe_key ?? undefined,
    concurrency_key: input.concurrency_key ?? undefined,
  };
}

/** Refuses a schedule's `job` that the catalogue would not let it enqueue. */
export const checkCronJob = (catalogue: Catalogue, scheduleName: string, job: CronJob): ResolvedCall =>
  catalogue.admit(CRON_CALLER_PREFIX + scheduleName, job.operation_id, job.request ?? {}, 'job.');

/** One run of a schedule. If the catalogue no longer allows it, it is still made, so that its failure is recorded with the reason. */
export function cronJobSpec(catalogue: Catalogue, scheduleName: string, job: CronJob): DeliverySpec {
  const spec = content(job, {
    authority: { kind: 'cron', user_id: job.user_id, cron_job_name: scheduleName },
    caller: CRON_CALLER_PREFIX + scheduleName,
    original_request_id: randomUUID(),
  });
  try {
    return { ...spec, ...target(checkCronJob(catalogue, scheduleName, job)) };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { ...spec, url: new URL(catalogue.baseUrl), max_attempts: 1 };
  }
}
