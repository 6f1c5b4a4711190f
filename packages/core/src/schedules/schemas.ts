import { z } from 'zod';
import { REDACTED } from '../delivery/excerpt.ts';
import { METHODS } from '../delivery/model.ts';
import * as field from '../fields.ts';
import { cronJobSchema, shownJobRequest } from '../jobs/schemas.ts';
import { pageOf, paging } from '../paging.ts';
import { restricted } from '../projects/scopes.ts';
import { requestContent } from '../requests/input.ts';
import { MISSED_RUN_POLICIES } from './plan-runs.ts';
import { timingSchema } from './timing.ts';

export const SCHEDULE_PREFIX = 'sch';
const SCHEDULE_STATUSES = ['active', 'paused'] as const;
const OVERLAP_POLICIES = ['allow', 'skip'] as const;
const RUN_OUTCOMES = ['enqueued', 'skipped_usage_limit', 'skipped_overlap', 'skipped_unresolvable'] as const;

const MAX_BATCH_SCHEDULES = 1000;

/** Kept as it was given, so that a detail shows what its author wrote. */
const lifetime = z
  .union([z.number(), z.string().max(100)], 'Must be a number of seconds or text such as 90s, 1h30m or 7d')
  .superRefine((input, context) => {
    const { data, error } = field.duration.safeParse(input);
    if (!data) context.addIssue(error?.issues[0]?.message ?? 'Must be more than 0');
  })
  .describe('No attempt starts later than this after the planned time. Seconds, or text such as 90s, 1h30m or 7d');

const scheduledRequest = z
  .strictObject({
    ...requestContent,
    retry: field.integer(0, 49).nullish().describe('Stands for max_attempts - 1'),
    expires_after: lifetime.nullish(),
  })
  .meta({ model: 'ScheduledRequestInput' });

const name = field.text(512);

const options = {
  key: field.key.nullish().describe('Creating a schedule with an existing key updates that schedule'),
  job: cronJobSchema.nullish().describe('In place of request'),
  missed_runs: field.word(MISSED_RUN_POLICIES).nullish().describe('Default latest'),
  overlap: field.word(OVERLAP_POLICIES).nullish().describe('Default allow'),
};

export const scheduleInput = z
  .strictObject({
    name,
    timing: timingSchema,
    request: scheduledRequest.nullish(),
    ...options,
  })
  .meta({ model: 'ScheduleInput' });

const BATCH_SIZE = `A batch holds 1 to ${MAX_BATCH_SCHEDULES} schedules`;

export const scheduleBatchInput = z
  .strictObject({ schedules: field.boundedList(scheduleInput, MAX_BATCH_SCHEDULES, BATCH_SIZE) })
  .superRefine(({ schedules }, context) => {
    const keys = new Set<string>();
    schedules.forEach(({ key }, index) => {
      const path = ['schedules', index, 'key'];
      if (key && keys.has(key)) context.addIssue({ code: 'custom', path, message: 'Given twice in this batch' });
      if (key) keys.add(key);
    });
  });

export const schedulePatch = z.strictObject({
  name: name.nullish(),
  timing: timingSchema.nullish(),
  request: scheduledRequest.nullish().describe('Fields that are left out keep their values; null restores the default'),
  ...options,
});

export const scheduleFilter = z.strictObject({
  status: field.word(SCHEDULE_STATUSES).optional(),
  key: field.key.optional(),
  q: field.searchText.optional().describe('Part of a name or a key, in any letter case'),
  ...paging(SCHEDULE_PREFIX),
});

export const previewInput = z.strictObject({
  timing: timingSchema,
  after: field.instant
    .refine(({ at }) => at >= 0 && at < Date.UTC(5000, 0), 'Must lie in the years 1970 to 4999')
    .nullish(),
  count: field.integer(1, 100).nullish().describe('Default 5'),
});

export const schedulePreview = z.object({ runs: z.array(field.timestamp) });

const common = {
  id: z.string(),
  name: z.string(),
  key: z.string().nullable(),
  timing: z.discriminatedUnion('type', [
    z.object({ type: z.literal('cron'), expression: z.string(), timezone: z.string() }),
    z.object({ type: z.literal('interval'), every_seconds: z.int() }),
  ]),
  status: z.enum(SCHEDULE_STATUSES),
  missed_runs: z.enum(MISSED_RUN_POLICIES),
  overlap: z.enum(OVERLAP_POLICIES),
  next_run_at: field.timestamp.nullable(),
  last_run_at: field.timestamp.nullable(),
  last_run_outcome: z.enum(RUN_OUTCOMES).nullable(),
  created_at: field.timestamp,
  updated_at: field.timestamp,
};

const scheduleSummary = z
  .object({
    ...common,
    kind: z.enum(['request', 'job']),
    url: z.string().describe("For a job, its operation's URL when the schedule was saved"),
    retry: z.int(),
  })
  .meta({ model: 'Schedule' });

export const schedulePage = pageOf(scheduleSummary);

export const savedSchedules = z.object({ items: z.array(scheduleSummary).describe('In the order given') });

/** Valid as input too, so that a schedule can be read, edited and written back. */
const shownRequest = z.object({
  url: z.string().optional().describe('Absent if it has an endpoint'),
  endpoint: z.string().optional(),
  path: z.string().optional(),
  method: z.enum(METHODS),
  body: restricted(z.unknown()),
  headers: z.record(z.string(), z.literal(REDACTED)),
  retry: z.int().optional().describe('With timeout_seconds, absent if its endpoint decides'),
  timeout_seconds: z.int().optional(),
  queue: z.string().optional(),
  expires_after: lifetime.optional(),
  raw_body: restricted(z.string()).optional(),
  raw_body_base64: restricted(z.string()).optional(),
  content_type: z.string().optional(),
  backoff: field.backoff.optional(),
  metadata: z.record(z.string(), z.unknown()).optional(),
  priority: z.int().optional(),
  dedupe_key: z.string().optional(),
  concurrency_key: z.string().optional(),
  callback_url: z.string().optional(),
  failure_callback_url: z.string().optional(),
  keep_response: z.boolean().optional(),
});

export const scheduleDetail = z
  .object({
    ...common,
    request: shownRequest.nullable(),
    job: cronJobSchema.extend({ request: shownJobRequest.nullish() }).nullable(),
  })
  .meta({ model: 'ScheduleDetail' });

export type OverlapPolicy = (typeof OVERLAP_POLICIES)[number];
export type RunOutcome = (typeof RUN_OUTCOMES)[number];
export type ScheduleInput = z.output<typeof scheduleInput>;
export type SchedulePatch = z.output<typeof schedulePatch>;
export type ScheduleFilter = z.output<typeof scheduleFilter>;
export type ScheduleSummary = z.output<typeof scheduleSummary>;
export type ScheduleDetail = z.output<typeof scheduleDetail>;
