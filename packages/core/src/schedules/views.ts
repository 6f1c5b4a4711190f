import { DEFAULTS } from '../delivery/factory.ts';
import { DEFAULT_QUEUE } from '../delivery/model.ts';
import type { CronJob } from '../jobs/schemas.ts';
import { redactedHeaders } from '../requests/objects.ts';
import { iso, isoOrNull, SECOND } from '../time.ts';
import type { ScheduleHead } from './model.ts';
import { type RequestTemplate, retryOf } from './request-template.ts';
import type { ScheduleDetail, ScheduleSummary } from './schemas.ts';

const viewCommon = (schedule: ScheduleHead) => ({
  id: schedule.id,
  name: schedule.name,
  key: schedule.key,
  timing: schedule.timing,
  status: schedule.next_run_at ? ('active' as const) : ('paused' as const),
  missed_runs: schedule.missed_runs,
  overlap: schedule.overlap,
  next_run_at: isoOrNull(schedule.next_run_at),
  last_run_at: isoOrNull(schedule.last_run_at),
  last_run_outcome: schedule.last_run_outcome,
  created_at: iso(schedule.created_at),
  updated_at: iso(schedule.updated_at),
});

export const viewScheduleSummary = (schedule: ScheduleHead): ScheduleSummary => ({
  ...viewCommon(schedule),
  kind: schedule.kind === 'job' ? 'job' : 'request',
  url: schedule.url,
  retry: schedule.retry,
});

const viewRequest = ({ max_attempts, headers = {}, ...given }: RequestTemplate): ScheduleDetail['request'] => ({
  method: 'POST',
  body: null,
  ...(!given.endpoint && { timeout_seconds: DEFAULTS.timeout_ms / SECOND, queue: DEFAULT_QUEUE }),
  ...given,
  headers: redactedHeaders(Object.keys(headers)),
  retry: given.endpoint && max_attempts === undefined ? undefined : retryOf({ max_attempts }),
});

export const viewScheduleDetail = (schedule: ScheduleHead, template: unknown): ScheduleDetail => ({
  ...viewCommon(schedule),
  request: schedule.kind === 'request' ? viewRequest(template as RequestTemplate) : null,
  job: schedule.kind === 'job' ? (template as CronJob) : null,
});
