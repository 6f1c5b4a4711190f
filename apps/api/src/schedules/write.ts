import { MAX_BATCH_BYTES, MAX_REQUEST_BYTES } from '@sendwell/core/requests/input';
import type { Schedule, ScheduleScope } from '@sendwell/core/schedules/model';
import {
  savedSchedules,
  scheduleBatchInput,
  scheduleDetail,
  scheduleInput,
  schedulePatch,
} from '@sendwell/core/schedules/schemas';
import { viewScheduleDetail } from '@sendwell/core/schedules/views';
import type { ApiContext } from '@sendwell/http/context';
import { createsOnly, inUse } from '@sendwell/http/create-only';
import { respond } from '@sendwell/http/envelope';
import { commitOnce } from '@sendwell/http/idempotency';
import { type Route, route } from '@sendwell/http/route';
import { found } from '@sendwell/http/schedules';
import type { Sql } from '@sendwell/store/db/sql';
import { lockSchedule } from '@sendwell/store/schedules/find';
import { saveSchedule } from '@sendwell/store/schedules/save';
import type { ScheduleTools } from '@sendwell/store/schedules/tools';
import { bytesToSave, saveBatch } from './batch.ts';
import { type CallersTools, catalogueOnce, define, type Draft, patched, withEndpointId } from './define.ts';
import { resolveSchedule, scopeOf } from './scope.ts';

async function save(sql: Sql, tools: CallersTools, scope: ScheduleScope, draft: Draft, existing?: Schedule) {
  const definition = await define(sql, tools, scope, catalogueOnce(sql, scope), draft, existing);
  const schedule = await saveSchedule(sql, tools, scope, definition, existing);
  return respond(existing ? 200 : 201, viewScheduleDetail(schedule, definition.template));
}

export const writeRoutes = (context: ApiContext, tools: ScheduleTools): Route[] => [
  route({
    method: 'post',
    path: '/schedules',
    operationId: 'createSchedule',
    scope: 'manage',
    summary: 'Create a schedule, or replace the one that has this key',
    body: scheduleInput,
    maxBytes: MAX_REQUEST_BYTES,
    idempotent: true,
    upserts: true,
    responses: { 201: scheduleDetail, 200: scheduleDetail.describe('The key matched a schedule') },
    handle: ({ project, scopes, body, idempotency, req }) =>
      commitOnce(context, idempotency, async (sql) => {
        const scope = scopeOf(project);
        const existing = body.key ? await lockSchedule(sql, scope, { key: body.key }) : undefined;
        if (existing && createsOnly(req)) throw inUse('key', `The schedule ${existing.name} already has it`);
        return { response: await save(sql, { ...tools, scopes }, scope, body, existing) };
      }),
  }),
  route({
    method: 'post',
    path: '/schedules/batch',
    operationId: 'createScheduleBatch',
    scope: 'manage',
    summary: 'Create or replace up to 1,000 schedules, all or none',
    body: scheduleBatchInput,
    maxBytes: MAX_BATCH_BYTES,
    idempotent: true,
    responses: { 201: savedSchedules },
    async handle({ project, scopes, body, idempotency, reserve }) {
      await reserve(bytesToSave(body.schedules));
      return commitOnce(context, idempotency, async (sql) => ({
        response: respond(201, { items: await saveBatch(sql, { ...tools, scopes }, scopeOf(project), body.schedules) }),
      }));
    },
  }),
  route({
    method: 'patch',
    path: '/schedules/:id',
    operationId: 'updateSchedule',
    scope: 'manage',
    summary: 'Change some fields of a schedule',
    body: schedulePatch,
    maxBytes: MAX_REQUEST_BYTES,
    responses: { 200: scheduleDetail },
    async handle({ project, scopes, params, body }) {
      const { id, ...scope } = await resolveSchedule(context, project, params.id);
      return context.store.db.transaction(async (sql) => {
        const existing = found(await lockSchedule(sql, scope, { id }));
        const { given } = await withEndpointId(sql, tools, scope, body);
        return save(sql, { ...tools, scopes }, scope, await patched(sql, tools, existing, given), existing);
      });
    },
  }),
];
