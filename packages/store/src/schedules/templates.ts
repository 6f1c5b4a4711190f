import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { invalid } from '@sendwell/core/errors';
import type { Catalogue } from '@sendwell/core/jobs/catalogue';
import type { CronJob } from '@sendwell/core/jobs/schemas';
import { cronJobSpec } from '@sendwell/core/jobs/spec';
import { requestSpec } from '@sendwell/core/requests/spec';
import type { ScheduleHead, ScheduleKind } from '@sendwell/core/schedules/model';
import { expiryOf, type RequestTemplate } from '@sendwell/core/schedules/request-template';
import type { Sql } from '../db/sql.ts';
import { catalogues } from '../jobs/catalogues.ts';
import { rebindSchedule } from './endpoint.ts';
import type { ScheduleTools } from './tools.ts';

/** What one run at `at` delivers. An empty list or an `ApiError` skips the run as unresolvable, and raises an alert. */
export type TemplateReader = (schedule: ScheduleHead, template: unknown, at: number) => Promise<DeliverySpec[]>;

/** By the kind of schedule. */
export type TemplateReaders = Partial<Record<ScheduleKind, TemplateReader>>;

/** Makes a delivery part of a schedule's run. Its `scheduled_at` can be moved, so the planned time is kept apart. */
export const asRun = (spec: DeliverySpec, schedule: ScheduleHead, at: number): DeliverySpec => ({
  ...spec,
  schedule_id: schedule.id,
  scheduled_at: spec.scheduled_at ?? at,
  details: { ...spec.details, planned_at: at },
});

// A stored URL passed the guard when it was saved, and is checked again at each attempt, where a failure is recorded.
const ALREADY_GUARDED = { checkUrl: (url: string) => new URL(url) };

/** All that differs between the kinds of schedule. The readers serve one transaction. */
export function templateReaders(sql: Sql, { store, addOnReaders }: ScheduleTools): TemplateReaders {
  const current = new Map<string, Catalogue>();
  return {
    request: async (schedule, template, at) => {
      const request = template as RequestTemplate;
      const named = request.endpoint;
      const endpoint = named ? await store.directory.follow(sql, schedule.project_id, named) : undefined;
      if (named && !endpoint) throw invalid({ endpoint: ['It was deleted, and no other endpoint has taken its key'] });
      const endpoints = endpoint && new Map([[named!, endpoint]]);
      const spec = requestSpec(request, { guard: ALREADY_GUARDED, now: at, latest: at, endpoints });
      if (endpoint && endpoint.id !== named)
        await rebindSchedule(sql, store, schedule, { ...request, endpoint: endpoint.id }, spec.url);
      return [{ ...spec, expires_at: expiryOf(request, at) }];
    },
    async job({ project_id, name }, template) {
      if (!current.has(project_id)) current.set(project_id, await catalogues.current(sql, project_id));
      return [cronJobSpec(current.get(project_id)!, name, template as CronJob)];
    },
    ...addOnReaders?.(sql),
  };
}
