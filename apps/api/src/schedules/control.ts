import { enqueuedRequest, viewEnqueued } from '@sendwell/core/requests/objects';
import { openTemplate } from '@sendwell/core/schedules/model';
import { scheduleDetail } from '@sendwell/core/schedules/schemas';
import { findSchedule } from '@sendwell/store/schedules/find';
import { setSchedulePaused } from '@sendwell/store/schedules/pause';
import { templateReaders } from '@sendwell/store/schedules/templates';
import type { ScheduleTools } from '@sendwell/store/schedules/tools';
import { recordTrigger } from '@sendwell/store/schedules/trigger';
import type { ApiContext } from '../context.ts';
import { respond } from '../http/envelope.ts';
import { route, type Route } from '../http/route.ts';
import { respondWithDetail } from './read.ts';
import { found, scheduleIdOf, scopeOf } from './scope.ts';

const pauseRoute = (context: ApiContext, tools: ScheduleTools, action: 'pause' | 'resume', summary: string) =>
  route({
    method: 'post',
    path: `/schedules/:id/${action}`,
    operationId: `${action}Schedule`,
    scope: 'manage',
    summary,
    responses: { 200: scheduleDetail },
    async handle({ project, params }) {
      const id = await scheduleIdOf(context, project, params.id);
      return respondWithDetail(
        context,
        found(await setSchedulePaused(tools, scopeOf(project), { id }, action === 'pause')),
      );
    },
  });

export const controlRoutes = (context: ApiContext, tools: ScheduleTools): Route[] => [
  pauseRoute(context, tools, 'pause', 'Stop a schedule from running'),
  pauseRoute(context, tools, 'resume', 'Let a paused schedule run again, from its next planned time'),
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
    async handle({ project, params, idempotency, traceparent }) {
      const id = await scheduleIdOf(context, project, params.id);
      const { store, prisma, intake } = context;
      const schedule = found(await findSchedule(prisma, scopeOf(project), { id }));
      const now = Math.floor(store.clock.now());
      const read = templateReaders(store.db, tools)[schedule.kind];
      const specs = await read(schedule, openTemplate(store.keyring, schedule), now);
      return intake.accept(project.id, {
        deliveries: specs.map((spec) =>
          store.factory.build(project.id, { ...spec, schedule_id: id, scheduled_at: now, traceparent }),
        ),
        idempotency,
        check: (sql) => recordTrigger(sql, schedule, now),
        response: ([one]) => respond(one!.hit ? 200 : 201, viewEnqueued(one!.delivery, one!.hit)),
      });
    },
  }),
];
