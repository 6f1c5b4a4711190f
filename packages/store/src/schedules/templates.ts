import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import type { Catalogue } from '@sendwell/core/jobs/catalogue';
import type { CronJob } from '@sendwell/core/jobs/schemas';
import { cronJobSpec } from '@sendwell/core/jobs/spec';
import { requestSpec } from '@sendwell/core/requests/spec';
import type { ScheduleHead, ScheduleKind } from '@sendwell/core/schedules/model';
import { expiryOf, type RequestTemplate } from '@sendwell/core/schedules/request-template';
import { findTargets } from '../endpoints/targets.ts';
import type { Sql } from '../sql.ts';
import type { ScheduleTools } from './tools.ts';

/** What one run at `at` delivers. An empty list or an `ApiError` skips the run as unresolvable. */
export type TemplateReader = (schedule: ScheduleHead, template: unknown, at: number) => Promise<DeliverySpec[]>;

/** Makes a reader for one transaction. */
export type ReaderFactory = (sql: Sql) => TemplateReader;

// A stored URL passed the guard when it was saved, and is checked again at each attempt, where a failure is recorded.
const ALREADY_GUARDED = { checkUrl: (url: string) => new URL(url) };

/** All that differs between the kinds of schedule. The readers serve one transaction. */
export function templateReaders(sql: Sql, { store, messageRuns }: ScheduleTools): Record<ScheduleKind, TemplateReader> {
  const current = new Map<string, Catalogue>();
  return {
    request: async ({ project_id }, template, at) => {
      const request = template as RequestTemplate;
      const endpoints = await findTargets(sql, project_id, [request.endpoint]);
      return [
        {
          ...requestSpec(request, { guard: ALREADY_GUARDED, now: at, latest: at, endpoints }),
          expires_at: expiryOf(request, at),
        },
      ];
    },
    async job({ project_id, name }, template) {
      if (!current.has(project_id)) current.set(project_id, await store.catalogues.current(sql, project_id));
      return [cronJobSpec(current.get(project_id)!, name, template as CronJob)];
    },
    message: (...run) => messageRuns!(sql)(...run),
  };
}
