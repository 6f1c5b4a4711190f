import { z } from 'zod';
import { KB } from '../bytes.ts';
import { ID_PREFIX } from '../delivery/model.ts';
import { waitingObject } from '../delivery/waiting.ts';
import * as field from '../fields.ts';
import { stringifyWithin } from '../json.ts';
import { paging } from '../paging.ts';
import { restricted } from '../projects/scopes.ts';
import { failingFilter } from '../requests/filter.ts';
import { attemptObject } from '../requests/objects.ts';

const MAX_JOB_REQUEST_BYTES = 16 * KB;
export const MAX_ERROR_BODY_BYTES = 8 * KB;
export const MAX_CHAIN_JOBS = 1000;

const JOB_STATUSES = ['pending', 'running', 'retrying', 'succeeded', 'dead', 'cancelled'] as const;

const name = field.key;
const time = field.timestamp;
const values = field.jsonObject(MAX_JOB_REQUEST_BYTES);

const jobStatusSchema = z.enum(JOB_STATUSES);

const terminalReasonSchema = z.enum([
  'exhausted',
  'permanent-status',
  'rejected-by-endpoint',
  'auth-unresolvable',
  'cancelled-by-admin',
  'cancelled-by-chain',
]);

const authoritySchema = z
  .discriminatedUnion('kind', [
    z.strictObject({ kind: z.literal('request'), user_id: name, request_id: name }),
    z.strictObject({ kind: z.literal('resource'), user_id: name, resource_kind: name, resource_id: name }),
    z.strictObject({ kind: z.literal('cron'), user_id: name, cron_job_name: name }),
  ])
  .meta({ model: 'Authority' });

export const jobRequestSchema = z
  .strictObject({ path_params: values.nullish(), query: values.nullish(), body: z.unknown().optional() })
  .refine((request) => stringifyWithin(request, MAX_JOB_REQUEST_BYTES) !== undefined, 'At most 16 KB')
  .meta({ model: 'JobRequest' });

/** A job's request as responses show it. */
export const shownJobRequest = z.object({
  path_params: restricted(values).nullish(),
  query: restricted(values).nullish(),
  body: restricted(z.unknown()).optional(),
});

/** A root job names its caller and authority; a child names only `parent_job_id`. */
export const enqueueJobSchema = z
  .strictObject({
    operation_id: name.describe('A background operation in your catalogue'),
    request: jobRequestSchema.nullish().describe('What the operation is called with. At most 16 KB'),
    run_at: field.instant.nullish().describe('In place of delay_ms'),
    delay_ms: field.integer(0, field.MAX_DELAY_MS).nullish(),
    priority: field.priority.nullish().describe('A higher priority goes first'),
    idempotency_key: field.idempotencyKey.nullish(),
    dedupe_key: field.key.nullish().describe('Updates the unfinished job that has this key, if there is one'),
    concurrency_key: field.key.nullish().describe('Jobs that share this key run one at a time'),
    enqueued_by_operation_id: name.nullish().describe('The operation that asks for this job'),
    authority: authoritySchema.nullish().describe('The user that the job acts for, and what gave it the right'),
    original_request_id: name.nullish().describe("Names the job's chain. By default, the authority's request_id"),
    parent_job_id: name.nullish().describe('Makes this a child, which inherits its authority and chain'),
  })
  .superRefine((job, context) => {
    const refuse = (path: string, message: string) => context.addIssue({ code: 'custom', path: [path], message });
    if (job.run_at && job.delay_ms != null) refuse('delay_ms', 'Give run_at or delay_ms, not both');
    for (const path of ['enqueued_by_operation_id', 'authority', 'original_request_id'] as const) {
      if (job.parent_job_id && job[path]) refuse(path, 'A child inherits this from its parent_job_id');
      if (!job.parent_job_id && !job[path] && path !== 'original_request_id') {
        refuse(path, 'Required, unless parent_job_id is given');
      }
    }
  })
  .meta({ model: 'JobInput' });

/** The `job` member of a schedule. */
export const cronJobSchema = z.strictObject({ operation_id: name, request: jobRequestSchema.nullish(), user_id: name });

export const jobFilterFields = z.strictObject({
  status: field.word(JOB_STATUSES).optional(),
  failing: failingFilter,
  operation_id: name.optional(),
  user_id: name.optional(),
  original_request_id: name.optional(),
  parent_job_id: name.optional(),
  schedule_id: name.optional().describe('The id or key of the schedule that made it'),
  api_key_id: name.optional().describe('The key that created it'),
  created_after: field.instantText.optional(),
  created_before: field.instantText.optional(),
});

export const jobFilterSchema = jobFilterFields.extend(paging(ID_PREFIX.job));

export const cancelChainSchema = z.strictObject({ original_request_id: name });

export const jobSchema = z
  .object({
    id: z.string(),
    status: jobStatusSchema,
    operation_id: z.string(),
    request: shownJobRequest,
    user_id: z.string(),
    authority: authoritySchema,
    original_request_id: z.string(),
    enqueued_by_operation_id: z.string(),
    parent_job_id: z.string().nullable(),
    run_at: time,
    dedupe_key: z.string().nullable(),
    concurrency_key: z.string().nullable(),
    priority: z.int(),
    attempt: z.int(),
    max_attempts: z.int(),
    result: z
      .object({
        status_code: z.int().optional(),
        error_body: restricted(z.string()).nullable(),
        terminal_reason: terminalReasonSchema.nullable(),
      })
      .nullable(),
    created_at: time,
    started_at: time.nullable(),
    finished_at: time.nullable(),
  })
  .meta({ model: 'Job' });

export const enqueuedJobSchema = z.object({ job: jobSchema, deduped: z.boolean() }).meta({ model: 'EnqueuedJob' });
export const changedJobSchema = z.object({ job: jobSchema }).meta({ model: 'ChangedJob' });
export const jobDetailSchema = z
  .object({
    job: jobSchema,
    attempts: z.array(attemptObject),
    waiting: waitingObject.nullable(),
    schedule_id: z.string().nullable(),
    failure_reason: z.string().nullable().describe('As for a request. It tells more causes apart than terminal_reason'),
    error_message: z.string().nullable().describe('Why it is dead'),
  })
  .meta({ model: 'JobDetail' });
export const cancelledChainSchema = z.object({
  count: z.int().describe('Waiting jobs that were cancelled'),
  running: z.int().describe('Running jobs, which finish but are not retried'),
});

export type JobStatus = z.infer<typeof jobStatusSchema>;
export type TerminalReason = z.infer<typeof terminalReasonSchema>;
export type Authority = z.infer<typeof authoritySchema>;
export type JobRequest = z.infer<typeof jobRequestSchema>;
export type EnqueueJob = z.output<typeof enqueueJobSchema>;
export type JobFilterFields = z.output<typeof jobFilterFields>;
export type JobFilter = z.output<typeof jobFilterSchema>;
export type CronJob = z.infer<typeof cronJobSchema>;
export type Job = z.infer<typeof jobSchema>;
export type EnqueuedJob = z.infer<typeof enqueuedJobSchema>;
export type JobDetail = z.infer<typeof jobDetailSchema>;
export type CancelledChain = z.infer<typeof cancelledChainSchema>;
