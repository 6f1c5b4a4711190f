import { invalid } from '@sendwell/core/errors';
import * as field from '@sendwell/core/fields';
import type { EndpointTarget } from '@sendwell/core/requests/directory';
import { openTemplate, type Schedule, type ScheduleDefinition } from '@sendwell/core/schedules/model';
import { scheduleInput } from '@sendwell/core/schedules/schemas';
import { sameTiming } from '@sendwell/core/schedules/timing';
import { type Entries, type Fields, keysOf, section } from '@sendwell/http/apply/section';
import type { Sql } from '@sendwell/store/db/sql';
import { countSchedules, lockAllKeys, lockSchedulesByKey, readSchedulesByKey } from '@sendwell/store/schedules/find';
import { assertRoom, assertWithinPlan, scheduleRow, writeSchedules } from '@sendwell/store/schedules/save';
import { scheduleTools } from '@sendwell/store/schedules/tools';
import type { z } from 'zod';
import { catalogueOnce, define } from './define.ts';
import { scopeOf } from './scope.ts';

/** Without a name, it is called by its key. */
const entry = scheduleInput.omit({ key: true }).partial({ name: true });

type Entry = z.output<typeof entry>;

function fieldsOf(
  { name, kind, timing, missed_runs, overlap }: Omit<ScheduleDefinition, 'template'>,
  template: unknown,
): Fields {
  const { headers, ...rest } = template as { headers?: object };
  const content = { ...rest, headers: Object.keys(headers ?? {}).length > 0 ? headers : null };
  const members = Object.entries(content).map(([member, value]) => [`${kind}.${member}`, value] as const);
  return { name, timing, missed_runs, overlap, ...Object.fromEntries(members) };
}

export const scheduleSection = section({
  name: 'schedules',
  key: field.key,
  entry,
  secretFields: ['request.headers', 'request.body', 'request.raw_body', 'request.raw_body_base64', 'job.request'],
  steps({ context, caller, endpoints: declared, fateOf, each, throwIfRefused }) {
    const { store, prisma, settings } = context;
    const scope = scopeOf(caller.project);
    const tools = { ...scheduleTools(store, settings.guard), scopes: caller.scopes };

    /** `expected` holds endpoints as they are going to be, in place of the stored ones. */
    async function defineAll(
      sql: Sql,
      entries: Entries<Entry>,
      stored: Schedule[],
      expected?: Map<string, EndpointTarget>,
    ) {
      const names = entries.flatMap(([, { request }]) => request?.endpoint ?? []);
      const found = await store.directory.find(sql, scope.project_id, names);
      const endpoints = new Map<string, EndpointTarget>();
      for (const name of names) {
        const endpoint = expected?.get(name) ?? found.get(name);
        if (endpoint) endpoints.set(name, endpoint).set(endpoint.id, endpoint);
      }
      const catalogue = catalogueOnce(sql, scope);
      return each(entries, async (key, given) => {
        const name = given.request?.endpoint;
        const fate = name && fateOf('endpoints', name);
        if (fate === 'removed') throw invalid({ 'request.endpoint': ['This endpoint is being pruned'] });
        // That endpoint's own problem has been noted.
        if (fate === 'declared' && expected && !expected.has(name!)) return undefined;
        const existing = stored.find((schedule) => schedule.key === key);
        const draft = { ...given, key, name: given.name ?? key };
        return {
          key,
          given,
          existing,
          definition: await define(sql, { ...tools, endpoints }, scope, catalogue, draft, existing),
        };
      });
    }

    return {
      async compare(entries) {
        const stored = await readSchedulesByKey(store.db, scope, keysOf(entries));
        return (await defineAll(store.db, entries, stored, declared)).map(({ key, given, existing, definition }) => {
          const after = fieldsOf(definition, definition.template);
          const before = existing && fieldsOf(existing, openTemplate(store.keyring, existing));
          if (before && sameTiming(existing.timing, definition.timing)) before.timing = after.timing;
          // A schedule holds its endpoint's id, but a difference shows the name that was given.
          if (before?.['request.endpoint'] !== after['request.endpoint'])
            after['request.endpoint'] = given.request?.endpoint;
          return { key, before, after };
        });
      },
      async checkAdded(count) {
        const limit = caller.project.plan.max_schedules;
        if (count > 0 && limit !== null) assertRoom(limit, await countSchedules(store.db, scope.project_id), count);
      },
      write: (entries) =>
        store.db.transaction(async (sql) => {
          await lockAllKeys(sql, scope);
          const stored = await lockSchedulesByKey(sql, scope, keysOf(entries));
          const defined = await defineAll(sql, entries, stored);
          throwIfRefused();
          // An update leaves `from_apply` as it is.
          const rows = defined.map(({ definition, existing }) => ({
            ...scheduleRow(tools, scope, definition, existing),
            from_apply: true,
          }));
          await writeSchedules(sql, rows);
          await assertWithinPlan(sql, scope.project_id, entries.length - stored.length);
        }),
      async created() {
        const rows = await prisma.schedule.findMany({ where: { ...scope, from_apply: true }, select: { key: true } });
        return rows.flatMap(({ key }) => key ?? []);
      },
      async remove(keys) {
        await prisma.schedule.deleteMany({ where: { ...scope, from_apply: true, key: { in: keys } } });
      },
    };
  },
});
