// /v1 and /v2 each see only their own schedules. An operator must see both, so these routes take the place of /v1's.
import { toPageById } from '@sendwell/core/fields';
import type { Project } from '@sendwell/core/projects/project';
import { openTemplate, type Schedule, type ScheduleHead } from '@sendwell/core/schedules/model';
import { deletedSchedule, scheduleDetail, scheduleFilter, schedulePage } from '@sendwell/core/schedules/schemas';
import { viewScheduleDetail, viewScheduleSummary } from '@sendwell/core/schedules/views';
import { deleteSchedule } from '@sendwell/store/schedules/delete';
import { findSchedule } from '@sendwell/store/schedules/find';
import { lastRunStatuses } from '@sendwell/store/schedules/last-run';
import { listSchedules } from '@sendwell/store/schedules/list';
import { setSchedulePaused } from '@sendwell/store/schedules/pause';
import { scheduleTools } from '@sendwell/store/schedules/tools';
import type { ApiContext } from '../context.ts';
import { respond } from '../http/envelope.ts';
import { route, type Route } from '../http/route.ts';
import { found } from '../schedules/scope.ts';

const scopesOf = (project: Project) => (['v1', 'qstash'] as const).map((api) => ({ project_id: project.id, api }));

export function everyScheduleRoutes({ store, prisma, settings }: ApiContext): Route[] {
  const tools = scheduleTools(store, settings.guard);

  async function find(project: Project, id: string) {
    const rows = await Promise.all(scopesOf(project).map((scope) => findSchedule(prisma, scope, { id })));
    const schedule = found(rows.find(Boolean));
    return { schedule, scope: { project_id: project.id, api: schedule.api } };
  }

  /** What the console shows beyond /v1's fields. */
  async function extrasOf(project: Project, schedules: ScheduleHead[]) {
    const statuses = await lastRunStatuses(
      store.db,
      project.id,
      schedules.map(({ id }) => id),
    );
    return ({ id, kind, url }: ScheduleHead) => ({ kind, url, last_run_status: statuses.get(id) ?? null });
  }

  async function show(project: Project, schedule: Schedule) {
    const extras = await extrasOf(project, [schedule]);
    return respond(200, {
      ...viewScheduleDetail(schedule, openTemplate(store.keyring, schedule)),
      ...extras(schedule),
    });
  }

  return [
    route({
      method: 'get',
      path: '/schedules',
      operationId: 'listSchedules',
      scope: 'read',
      summary: 'List schedules, newest first',
      query: scheduleFilter,
      responses: { 200: schedulePage },
      async handle({ project, query }) {
        const lists = await Promise.all(scopesOf(project).map((scope) => listSchedules(store.db, scope, query)));
        const rows = lists.flat().sort((a, b) => (a.id < b.id ? 1 : -1));
        const extras = await extrasOf(project, rows.slice(0, query.limit));
        return respond(
          200,
          toPageById(rows, query.limit, (row) => ({ ...viewScheduleSummary(row), ...extras(row) })),
        );
      },
    }),
    route({
      method: 'get',
      path: '/schedules/:id',
      operationId: 'getSchedule',
      scope: 'read',
      summary: 'Show a schedule',
      responses: { 200: scheduleDetail },
      handle: async ({ project, params }) => show(project, (await find(project, params.id)).schedule),
    }),
    ...(['pause', 'resume'] as const).map((action) =>
      route({
        method: 'post',
        path: `/schedules/:id/${action}`,
        operationId: `${action}Schedule`,
        scope: 'manage',
        summary: 'Pause or resume a schedule',
        responses: { 200: scheduleDetail },
        async handle({ project, params: { id } }) {
          const { scope } = await find(project, id);
          return show(project, found(await setSchedulePaused(tools, scope, { id }, action === 'pause')));
        },
      }),
    ),
    route({
      method: 'delete',
      path: '/schedules/:id',
      operationId: 'deleteSchedule',
      scope: 'manage',
      summary: 'Delete a schedule',
      responses: { 200: deletedSchedule },
      async handle({ project, params: { id } }) {
        await deleteSchedule(prisma, (await find(project, id)).scope, { id });
        return respond(200, { id, deleted: true });
      },
    }),
  ];
}
