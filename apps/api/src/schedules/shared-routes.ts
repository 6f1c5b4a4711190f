// The routes of schedules that both /v1 and the console have.
import { notFound } from '@sendwell/core/errors';
import { toPageById } from '@sendwell/core/paging';
import type { Project } from '@sendwell/core/projects/project';
import { deletedObject } from '@sendwell/core/projects/schemas';
import { openTemplate, type Schedule, type ScheduleHead } from '@sendwell/core/schedules/model';
import { scheduleDetail, scheduleFilter, schedulePage } from '@sendwell/core/schedules/schemas';
import { viewScheduleDetail, viewScheduleSummary } from '@sendwell/core/schedules/views';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { type Route, route } from '@sendwell/http/route';
import { found } from '@sendwell/http/schedules';
import { deleteSchedule } from '@sendwell/store/schedules/delete';
import { findSchedule } from '@sendwell/store/schedules/find';
import { listSchedules } from '@sendwell/store/schedules/list';
import { setSchedulePaused } from '@sendwell/store/schedules/pause';
import type { ScheduleTools } from '@sendwell/store/schedules/tools';
import { resolveSchedule } from './scope.ts';

/** What differs between the callers of these routes. */
interface Audience {
  /** The APIs whose schedules they see. */
  apis: readonly string[];
  /** Reads further fields for these schedules, and returns a function that gives those of each. */
  readExtras?(project: Project, schedules: ScheduleHead[]): Promise<(schedule: ScheduleHead) => object>;
}

export function sharedScheduleRoutes(context: ApiContext, tools: ScheduleTools, audience: Audience): Route[] {
  const { store, prisma } = context;
  const { apis } = audience;

  async function show(project: Project, schedule: Schedule) {
    const extrasOf = await audience.readExtras?.(project, [schedule]);
    const detail = viewScheduleDetail(schedule, openTemplate(store.keyring, schedule));
    return respond(200, { ...detail, ...extrasOf?.(schedule) });
  }

  const pauseRoute = (action: 'pause' | 'resume', summary: string) =>
    route({
      method: 'post',
      path: `/schedules/:id/${action}`,
      operationId: `${action}Schedule`,
      scope: 'manage',
      summary,
      responses: { 200: scheduleDetail },
      async handle({ project, params }) {
        const { id, ...scope } = await resolveSchedule(context, project, params.id, apis);
        return show(project, found(await setSchedulePaused(tools, scope, { id }, action === 'pause')));
      },
    });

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
        const rows = await listSchedules(store.db, { project_id: project.id, apis }, query);
        const extrasOf = await audience.readExtras?.(project, rows);
        const view = (row: ScheduleHead) => ({ ...viewScheduleSummary(row), ...extrasOf?.(row) });
        return respond(200, toPageById(rows, query.limit, view));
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
        const { id, ...scope } = await resolveSchedule(context, project, params.id, apis);
        return show(project, found(await findSchedule(prisma, scope, { id })));
      },
    }),
    route({
      method: 'delete',
      path: '/schedules/:id',
      operationId: 'deleteSchedule',
      scope: 'manage',
      summary: 'Delete a schedule. Runs that it has already made are still delivered',
      responses: { 200: deletedObject },
      async handle({ project, params }) {
        const { id, ...scope } = await resolveSchedule(context, project, params.id, apis);
        if (!(await deleteSchedule(prisma, scope, { id }))) throw notFound('schedule');
        return respond(200, { id, deleted: true });
      },
    }),
    pauseRoute('pause', 'Stop a schedule from running'),
    pauseRoute('resume', 'Let a paused schedule run again, from its next planned time'),
  ];
}
