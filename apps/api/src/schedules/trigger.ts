import { enqueuedRequest, viewEnqueued } from '@sendwell/core/requests/objects';
import { openTemplate } from '@sendwell/core/schedules/model';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { route } from '@sendwell/http/route';
import { found } from '@sendwell/http/schedules';
import { findSchedule } from '@sendwell/store/schedules/find';
import { asRun, templateReaders } from '@sendwell/store/schedules/templates';
import type { ScheduleTools } from '@sendwell/store/schedules/tools';
import { checkTrigger } from '@sendwell/store/schedules/trigger';
import { resolveSchedule } from './scope.ts';

export const triggerRoute = (context: ApiContext, tools: ScheduleTools) =>
  route({
    method: 'post',
    path: '/schedules/:id/trigger',
    operationId: 'triggerSchedule',
    scope: 'manage',
    summary: 'Run a schedule once now, even if it is paused',
    idempotent: true,
    responses: {
      201: enqueuedRequest.describe('For a job schedule, the id is that of the job'),
      200: enqueuedRequest.describe('The dedupe key matched a live request'),
    },
    async handle({ project, params, idempotency, provenance }) {
      const { id, ...scope } = await resolveSchedule(context, project, params.id);
      const { store, prisma, intake } = context;
      const schedule = found(await findSchedule(prisma, scope, { id }));
      const now = Math.floor(store.clock.now());
      const read = templateReaders(store.db, tools)[schedule.kind]!;
      const specs = await read(schedule, openTemplate(store.keyring, schedule), now);
      return intake.accept(project.id, {
        deliveries: specs.map((spec) =>
          store.factory.build(project.id, { ...asRun(spec, schedule, now), scheduled_at: now }, provenance()),
        ),
        idempotency,
        check: (sql) => checkTrigger(sql, schedule, now),
        response: ([one]) => respond(one!.hit ? 200 : 201, viewEnqueued(one!.delivery, one!.hit)),
      });
    },
  });
