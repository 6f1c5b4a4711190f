import { toPageById } from '@sendwell/core/fields';
import { openTemplate, type Schedule } from '@sendwell/core/schedules/model';
import {
  previewInput,
  scheduleDetail,
  scheduleFilter,
  schedulePage,
  schedulePreview,
} from '@sendwell/core/schedules/schemas';
import { viewScheduleDetail, viewScheduleSummary } from '@sendwell/core/schedules/views';
import { iso } from '@sendwell/core/time';
import { findSchedule } from '@sendwell/store/schedules/find';
import { listSchedules } from '@sendwell/store/schedules/list';
import type { ScheduleTools } from '@sendwell/store/schedules/tools';
import type { ApiContext } from '../context.ts';
import { respond } from '../http/envelope.ts';
import { route, type Route } from '../http/route.ts';
import { found, scheduleIdOf, scopeOf } from './scope.ts';

const PREVIEW_RUNS = 5;

export const respondWithDetail = ({ store }: ApiContext, schedule: Schedule) =>
  respond(200, viewScheduleDetail(schedule, openTemplate(store.keyring, schedule)));

export const readRoutes = (context: ApiContext, { calendar }: ScheduleTools): Route[] => [
  route({
    method: 'get',
    path: '/schedules',
    operationId: 'listSchedules',
    scope: 'read',
    summary: 'List schedules, newest first',
    query: scheduleFilter,
    responses: { 200: schedulePage },
    async handle({ project, query }) {
      const rows = await listSchedules(context.store.db, scopeOf(project), query);
      return respond(200, toPageById(rows, query.limit, viewScheduleSummary));
    },
  }),
  route({
    method: 'get',
    path: '/schedules/:id',
    operationId: 'getSchedule',
    scope: 'read',
    summary: 'Read a schedule by its id or key, with its header values redacted',
    responses: { 200: scheduleDetail },
    async handle({ project, params }) {
      const id = await scheduleIdOf(context, project, params.id);
      return respondWithDetail(context, found(await findSchedule(context.prisma, scopeOf(project), { id })));
    },
  }),
  route({
    method: 'post',
    path: '/schedules/preview',
    operationId: 'previewSchedule',
    scope: 'read',
    summary: 'Show when a timing would run',
    body: previewInput,
    responses: { 200: schedulePreview },
    async handle({ body: { timing, after, count } }) {
      const runs = calendar.preview(timing, after?.at ?? Math.floor(context.store.clock.now()), count ?? PREVIEW_RUNS);
      return respond(200, { runs: runs.map(iso) });
    },
  }),
];
