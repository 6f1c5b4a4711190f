import { notFound } from '@sendwell/core/errors';
import { newId } from '@sendwell/core/ids';
import { openTemplate, type Schedule, type ScheduleScope } from '@sendwell/core/schedules/model';
import { type ApiContext, specContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { readReserved } from '@sendwell/http/reserve';
import type { Sql } from '@sendwell/store/db/sql';
import { deleteSchedule } from '@sendwell/store/schedules/delete';
import { findSchedule, lockSchedule } from '@sendwell/store/schedules/find';
import { setSchedulePaused } from '@sendwell/store/schedules/pause';
import { saveSchedule } from '@sendwell/store/schedules/save';
import { scheduleTools } from '@sendwell/store/schedules/tools';
import type { Publish } from '../protocol/message.ts';
import { messageOf, type MessageTemplate, readSchedule, viewSchedule } from '../protocol/schedule.ts';
import { lastRunMessages } from '../store/last-run.ts';
import { resolveEndpoints } from './publish.ts';
import { redactContent } from './redact.ts';
import { reusing } from './reserving.ts';
import { type Call, publishOf, type Route } from './route.ts';

/** Each may hold a body of 1 MiB. */
const SCHEDULES_PER_READ = 10;

const sizeOfTemplates = (rows: Pick<Schedule, 'template'>[]) => rows.reduce((sum, row) => sum + row.template.length, 0);

export const SCHEDULE_API = 'qstash';

export const scopeOf = ({ project }: Pick<Call, 'project'>): ScheduleScope => ({
  project_id: project.id,
  api: SCHEDULE_API,
});

/** The protocol's schedule id is the schedule's key. */
const refOf = ({ param }: Call) => ({ key: param });

/** Reads a schedule, and checks that any URL group that it names exists. */
export async function defineSchedule(context: ApiContext, sql: Sql, projectId: string, publish: Publish) {
  const definition = readSchedule(publish, newId('scd', context.store.clock.now()), specContext(context));
  await resolveEndpoints(sql, projectId, [messageOf(definition.template)]);
  return definition;
}

export function scheduleRoutes(context: ApiContext): Route[] {
  const { store, prisma, settings } = context;
  const tools = scheduleTools(store, settings.guard);

  const view = async ({ scopes }: Call, row: Schedule) =>
    redactContent(
      viewSchedule(row, openTemplate(store.keyring, row) as MessageTemplate, await lastRunMessages(store.db, row)),
      scopes,
    );

  async function* list(call: Call) {
    const reservePage = reusing(call.reserve);
    for (let cursor: string | undefined; ;) {
      const where = { ...scopeOf(call), id: { lt: cursor } };
      const read = () => prisma.schedule.findMany({ where, orderBy: { id: 'desc' }, take: SCHEDULES_PER_READ });
      const rows = (await readReserved(reservePage, read, sizeOfTemplates)) as Schedule[];
      for (const row of rows) yield view(call, row);
      if (rows.length < SCHEDULES_PER_READ) return;
      cursor = rows.at(-1)!.id;
    }
  }

  async function upsert(call: Call) {
    const definition = await defineSchedule(context, store.db, call.project.id, publishOf(call));
    await store.db.transaction(async (sql) => {
      const existing = await lockSchedule(sql, scopeOf(call), { key: definition.key });
      await saveSchedule(sql, tools, scopeOf(call), definition, existing);
    });
    return respond(201, { scheduleId: definition.key });
  }

  const pauseRoute = (method: Route['method'], action: 'pause' | 'resume'): Route => ({
    method,
    path: `schedules/:name/${action}`,
    scope: 'manage',
    async handle(call) {
      if (!(await setSchedulePaused(tools, scopeOf(call), refOf(call), action === 'pause'))) throw notFound('schedule');
      return respond(200, {});
    },
  });

  return [
    { method: 'GET', path: 'schedules', scope: 'read', handle: async (call) => list(call) },
    {
      method: 'GET',
      path: 'schedules/:name',
      scope: 'read',
      async handle(call) {
        const row = await findSchedule(prisma, scopeOf(call), refOf(call));
        if (!row) throw notFound('schedule');
        return respond(200, await view(call, row));
      },
    },
    {
      method: 'DELETE',
      path: 'schedules/:name',
      scope: 'manage',
      async handle(call) {
        await deleteSchedule(prisma, scopeOf(call), refOf(call));
        return respond(200, {});
      },
    },
    // The JavaScript SDK sends PATCH, and the protocol's document says POST.
    ...(['PATCH', 'POST'] as const).flatMap((method) => [pauseRoute(method, 'pause'), pauseRoute(method, 'resume')]),
    // It comes last, because it would take `name/pause` for a destination.
    { method: 'POST', path: 'schedules', scope: 'manage', takes: 'destination', handle: upsert },
  ];
}
