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
import { findSchedule, listSchedules } from '@sendwell/store/schedules/find';
import type { ScheduleTools } from '@sendwell/store/schedules/tools';
import type { ApiContext } from '../context.ts';
import { answer } from '../http/envelope.ts';
import { route, type Route } from '../http/route.ts';
import { found, scopeOf } from './scope.ts';

const PREVIEW_RUNS = 5;

export const answerDetail = ({ store }: ApiContext, schedule: Schedule) =>
  answer(200, viewScheduleDetail(schedule, openTemplate(store.keyring, schedule)));

export const readRoutes = (context: ApiContext, { calendar }: ScheduleTools): Route[] => [
  route({
    method: 'get',
    path: '/schedules',
    operationId: 'listSchedules',
    summary: 'List schedules, newest first',
    query: scheduleFilter,
    answers: { 200: schedulePage },
    async handle({ project, query }) {
      const rows = await listSchedules(context.prisma, scopeOf(project), query);
      return answer(200, toPageById(rows, query.limit, viewScheduleSummary));
    },
  }),
  route({
    method: 'get',
    path: '/schedules/:id',
    operationId: 'getSchedule',
    summary: 'Read a schedule, with its header values redacted',
    answers: { 200: scheduleDetail },
    handle: async ({ project, params: { id } }) =>
      answerDetail(context, found(await findSchedule(context.prisma, scopeOf(project), { id }))),
  }),
  route({
    method: 'post',
    path: '/schedules/preview',
    operationId: 'previewSchedule',
    summary: 'Show when a timing would run',
    body: previewInput,
    answers: { 200: schedulePreview },
    async handle({ body: { timing, after, count } }) {
      const runs = calendar.preview(timing, after?.at ?? Math.floor(context.store.clock.now()), count ?? PREVIEW_RUNS);
      return answer(200, { runs: runs.map(iso) });
    },
  }),
];
