import { invalid } from '@sendwell/core/errors';
import type { CronJob } from '@sendwell/core/jobs/schemas';
import { openTemplate, type Schedule, type ScheduleDefinition } from '@sendwell/core/schedules/model';
import {
  patchedRequest,
  requestTemplate,
  type RequestTemplate,
  retryOf,
} from '@sendwell/core/schedules/request-template';
import type { ScheduleInput, SchedulePatch } from '@sendwell/core/schedules/schemas';
import { templateReaders } from '@sendwell/store/schedules/templates';
import type { ScheduleTools } from '@sendwell/store/schedules/tools';
import type { Sql } from '@sendwell/store/sql';

/** A whole schedule as a caller means it. */
export type Draft = Omit<ScheduleInput, 'request'> & Pick<SchedulePatch, 'request'>;

function storedRequest({ store }: ScheduleTools, schedule: Schedule | undefined) {
  return schedule?.kind === 'request' ? (openTemplate(store.keyring, schedule) as RequestTemplate) : undefined;
}

/** The stored schedule with a patch laid over it. Giving a request or a job displaces the other. */
export function patched(tools: ScheduleTools, schedule: Schedule, patch: SchedulePatch): Draft {
  const stored = storedRequest(tools, schedule);
  const keepsKind = schedule.kind === 'job' ? !patch.request : !patch.job;
  return {
    key: schedule.key,
    missed_runs: schedule.missed_runs,
    overlap: schedule.overlap,
    ...patch,
    name: patch.name ?? schedule.name,
    timing: patch.timing ?? schedule.timing,
    request: stored && keepsKind ? patchedRequest(stored, patch.request ?? {}) : patch.request,
    job: patch.job ?? (!stored && keepsKind ? (openTemplate(tools.store.keyring, schedule) as CronJob) : undefined),
  };
}

/** Checks a draft by making what its run would deliver, so that nothing is saved that could not fire. */
export async function define(
  sql: Sql,
  tools: ScheduleTools,
  project_id: string,
  { name, key = null, timing, request, job, missed_runs, overlap }: Draft,
  existing: Schedule | undefined,
): Promise<ScheduleDefinition> {
  if (request && job) throw invalid({ job: ['Give either request or job'] });
  const template = request ? requestTemplate(request, storedRequest(tools, existing)) : job;
  if (!template) throw invalid({ request: ['Required, unless the schedule has a job'] });

  const kind = job ? 'job' : 'request';
  const [spec] = await templateReaders(sql, tools)[kind]!({ project_id, name }, template, tools.store.clock.now());
  return {
    name,
    key,
    kind,
    timing,
    missed_runs: missed_runs ?? 'latest',
    overlap: overlap ?? 'allow',
    url: spec!.url.href,
    retry: retryOf(spec!),
    template,
  };
}
