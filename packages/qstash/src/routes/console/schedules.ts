// /v2 replaces a schedule whole. The console must create without replacing, and change only what it is given.
import { invalid } from '@sendwell/core/errors';
import { MAX_REQUEST_BYTES } from '@sendwell/core/requests/input';
import { openTemplate, type Schedule } from '@sendwell/core/schedules/model';
import type { ApiContext } from '@sendwell/http/context';
import { respond } from '@sendwell/http/envelope';
import { commitOnce } from '@sendwell/http/idempotency';
import { route } from '@sendwell/http/route';
import { found } from '@sendwell/http/schedules';
import { findSchedule, lockSchedule } from '@sendwell/store/schedules/find';
import { saveSchedule } from '@sendwell/store/schedules/save';
import { scheduleTools } from '@sendwell/store/schedules/tools';
import type { MessageTemplate } from '../../protocol/schedule.ts';
import { defineSchedule, scopeOf } from '../schedules.ts';
import { form, publishOfForm, viewForm } from './form.ts';
import { responses } from './shared.ts';

export function scheduleFormRoutes(context: ApiContext) {
  const { store, prisma, settings } = context;
  const tools = scheduleTools(store, settings.guard);
  const templateOf = (row: Schedule) => openTemplate(store.keyring, row) as MessageTemplate;
  const writing = { scope: 'manage', body: form, maxBytes: MAX_REQUEST_BYTES, responses } as const;

  return [
    route({
      method: 'get',
      path: '/qstash/schedules/:id',
      operationId: 'getQstashSchedule',
      scope: 'manage',
      summary: 'Read a QStash schedule as the fields of a form',
      responses,
      handle: async (call) =>
        respond(200, viewForm(templateOf(found(await findSchedule(prisma, scopeOf(call), { id: call.params.id }))))),
    }),
    route({
      ...writing,
      method: 'post',
      path: '/qstash/schedules',
      operationId: 'createQstashSchedule',
      summary: 'Create a QStash schedule',
      idempotent: true,
      handle: (call) =>
        commitOnce(context, call.idempotency, async (sql) => {
          const publish = publishOfForm(call.body, call.req.socket.remoteAddress);
          const definition = await defineSchedule(context, sql, call.project.id, publish);
          if (await lockSchedule(sql, scopeOf(call), { key: definition.key }))
            throw invalid({ 'upstash-schedule-id': ['Another schedule has it'] });
          const { id, name } = await saveSchedule(sql, tools, scopeOf(call), definition);
          return { response: respond(201, { id, name }) };
        }),
    }),
    route({
      ...writing,
      method: 'patch',
      path: '/qstash/schedules/:id',
      operationId: 'updateQstashSchedule',
      summary: 'Change the given fields of a QStash schedule',
      handle: (call) =>
        store.db.transaction(async (sql) => {
          const existing = found(await lockSchedule(sql, scopeOf(call), { id: call.params.id }));
          const template = templateOf(existing);
          const publish = publishOfForm(call.body, template.callerIp, template);
          const definition = await defineSchedule(context, sql, call.project.id, publish);
          if (definition.key !== existing.key) throw invalid({ 'upstash-schedule-id': ['It cannot be changed'] });
          const { id, name } = await saveSchedule(sql, tools, scopeOf(call), definition, existing);
          return respond(200, { id, name });
        }),
    }),
  ];
}
