import { z } from 'zod';

export const MAX_JOB_REQUEST_BYTES = 16 * 1024;
export const MAX_ERROR_BODY_BYTES = 8 * 1024;
export const MAX_CHAIN_JOBS = 1000;

const name = z.string().min(1).max(512);
const time = z.iso.datetime({ offset: true });

export const jobStatusSchema = z.enum(['pending', 'running', 'retrying', 'succeeded', 'dead', 'cancelled']);

export const terminalReasonSchema = z.enum([
  'exhausted',
  'permanent-status',
  'rejected-by-endpoint',
  'auth-unresolvable',
  'cancelled-by-admin',
  'cancelled-by-chain',
]);

export const authoritySchema = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('request'), user_id: name, request_id: name }),
  z.strictObject({ kind: z.literal('resource'), user_id: name, resource_kind: name, resource_id: name }),
  z.strictObject({ kind: z.literal('cron'), user_id: name, cron_job_name: name }),
]);

export const jobRequestSchema = z.strictObject({
  path_params: z.record(z.string(), z.unknown()).nullish(),
  query: z.record(z.string(), z.unknown()).nullish(),
  body: z.unknown().optional(),
});

/** A root job names its caller and authority; a child names only `parent_job_id`. */
export const enqueueJobSchema = z.strictObject({
  operation_id: name,
  request: jobRequestSchema.nullish(),
  run_at: time.nullish(),
  delay_ms: z.number().min(0).nullish(),
  priority: z.int32().nullish(),
  dedupe_key: name.nullish(),
  concurrency_key: name.nullish(),
  enqueued_by_operation_id: name.nullish(),
  authority: authoritySchema.nullish(),
  original_request_id: name.nullish(),
  parent_job_id: name.nullish(),
});

/** The `job` member of a schedule. */
export const cronJobSchema = z.strictObject({ operation_id: name, request: jobRequestSchema.nullish(), user_id: name });

export const jobFilterSchema = z.strictObject({
  status: jobStatusSchema.optional(),
  operation_id: name.optional(),
  user_id: name.optional(),
  original_request_id: name.optional(),
  parent_job_id: name.optional(),
  created_after: time.optional(),
  created_before: time.optional(),
});

export const cancelChainSchema = z.strictObject({ original_request_id: name });

export const jobSchema = z.object({
  id: z.string(),
  status: jobStatusSchema,
  operation_id: z.string(),
  request: jobRequestSchema,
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
      error_body: z.string().nullable(),
      terminal_reason: terminalReasonSchema.nullable(),
    })
    .nullable(),
  created_at: time,
  started_at: time.nullable(),
  finished_at: time.nullable(),
});

export const enqueuedJobSchema = z.object({ job: jobSchema, deduped: z.boolean() });

export type JobStatus = z.infer<typeof jobStatusSchema>;
export type TerminalReason = z.infer<typeof terminalReasonSchema>;
export type Authority = z.infer<typeof authoritySchema>;
export type JobRequest = z.infer<typeof jobRequestSchema>;
export type EnqueueJobInput = z.input<typeof enqueueJobSchema>;
export type CronJob = z.infer<typeof cronJobSchema>;
export type JobFilterInput = z.input<typeof jobFilterSchema>;
export type Job = z.infer<typeof jobSchema>;
export type EnqueuedJob = z.infer<typeof enqueuedJobSchema>;
