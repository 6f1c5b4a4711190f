import type { DeliverySpec } from '@sendwell/core/delivery/factory';
import { requestSpec } from '@sendwell/core/requests/spec';
import type { ScheduleHead, ScheduleKind } from '@sendwell/core/schedules/model';
import type { RequestTemplate } from '@sendwell/core/schedules/request-template';
import type { Sql } from '../sql.ts';
import type { ScheduleTools } from './tools.ts';

type Subject = Pick<ScheduleHead, 'project_id' | 'name'>;

/** What one run at `at` delivers. It throws a `Refusal` when the template names something that is no longer there. */
export type TemplateReader = (schedule: Subject, template: unknown, at: number) => Promise<DeliverySpec[]>;

/** All that differs between the kinds of schedule. The readers serve one transaction. */
export function templateReaders(_sql: Sql, { guard }: ScheduleTools): Partial<Record<ScheduleKind, TemplateReader>> {
  return {
    request: async (_schedule, template, at) => [
      requestSpec(template as RequestTemplate, { guard, now: at }, 'request.'),
    ],
  };
}
