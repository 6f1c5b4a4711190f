import type { Backoff, Method, Paging, Time } from './common.ts';
import type { ScheduledJob } from './jobs.ts';
import type { RequestContent } from './requests.ts';

export type ScheduleStatus = 'active' | 'paused';

/** After downtime: one catch-up run, every run (at most 1,000), or none. */
export type MissedRuns = 'latest' | 'all' | 'skip';

/** Whether a run starts while the one before is unfinished. */
export type Overlap = 'allow' | 'skip';

/** Cron has 5 or 6 fields, or is `@daily` or the like. The time zone is an IANA name, and defaults to UTC. */
export type Timing =
  { type: 'cron'; expression: string; timezone?: string | null } | { type: 'interval'; every_seconds: number };

export interface ScheduledRequest extends RequestContent {
  /** Stands for `max_attempts - 1`. */
  retry?: number | null;
}

interface ScheduleOptions {
  /** Creating a schedule with an existing key updates that schedule. */
  key?: string | null;
  /** In place of `request`. */
  job?: ScheduledJob | null;
  missed_runs?: MissedRuns | null;
  overlap?: Overlap | null;
}

export interface ScheduleInput extends ScheduleOptions {
  name: string;
  timing: Timing;
  request?: ScheduledRequest | null;
}

export interface SchedulePatch extends ScheduleOptions {
  name?: string | null;
  timing?: Timing | null;
  /** Fields that are left out keep their values, and null restores the default. */
  request?: (Omit<ScheduledRequest, 'url'> & { url?: string | null }) | null;
}

export interface ScheduleFilter extends Paging {
  status?: ScheduleStatus;
  key?: string;
}

export interface PreviewInput {
  timing: Timing;
  after?: Time | null;
  /** Default 5. */
  count?: number | null;
}

interface ScheduleState {
  id: string;
  name: string;
  key: string | null;
  timing: { type: 'cron'; expression: string; timezone: string } | { type: 'interval'; every_seconds: number };
  status: ScheduleStatus;
  missed_runs: MissedRuns;
  overlap: Overlap;
  next_run_at: string | null;
  last_run_at: string | null;
  last_run_outcome: 'enqueued' | 'skipped_usage_limit' | 'skipped_overlap' | 'skipped_unresolvable' | null;
  created_at: string;
  updated_at: string;
}

export interface ScheduleSummary extends ScheduleState {
  kind: 'request' | 'job';
  url: string;
  retry: number;
}

export interface ScheduleDetail extends ScheduleState {
  /** Valid as input too: a header written back as `[REDACTED]` keeps its value. */
  request: {
    url: string;
    method: Method;
    body: unknown;
    headers: Record<string, '[REDACTED]'>;
    retry: number;
    timeout_seconds: number;
    queue: string;
    raw_body?: string;
    raw_body_base64?: string;
    content_type?: string;
    backoff?: Backoff;
    metadata?: Record<string, unknown>;
    priority?: number;
    dedupe_key?: string;
    concurrency_key?: string;
    callback_url?: string;
    failure_callback_url?: string;
  } | null;
  job: ScheduledJob | null;
}
