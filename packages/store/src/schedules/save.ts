import { conflict, overPlan } from '@sendwell/core/errors';
import { IdSource } from '@sendwell/core/ids';
import {
  firstRun,
  type Schedule,
  type ScheduleDefinition,
  type ScheduleScope,
  sealTemplate,
} from '@sendwell/core/schedules/model';
import { SCHEDULE_PREFIX } from '@sendwell/core/schedules/schemas';
import { ZONE_RULES } from '@sendwell/core/schedules/time-zone';
import { sameTiming } from '@sendwell/core/schedules/timing';
import { violates } from '../db/errors.ts';
import { lock, prepared, type Sql } from '../db/sql.ts';
import { countSchedules } from './find.ts';
import type { ScheduleTools } from './tools.ts';

const ids = new IdSource();

const READ_LIMIT = prepared('schedule-limit', 'SELECT max_schedules FROM project WHERE id = $1');

/** Call it after the transaction has written its `added` new schedules. A 429 then takes them back. */
export async function assertWithinPlan(sql: Sql, projectId: string, added: number): Promise<void> {
  if (added === 0) return;
  const [project] = await sql.query<{ max_schedules: number | null }>(READ_LIMIT, [projectId]);
  const limit = project?.max_schedules;
  if (limit == null) return;
  await lock(sql, `schedule count ${projectId}`);
  assertRoom(limit, (await countSchedules(sql, projectId)) - added, added);
}

export function assertRoom(limit: number, used: number, added: number): void {
  if (used + added <= limit) return;
  const details = { resource: 'schedules', used, limit, requested: added, resets_at: null };
  throw overPlan(`The plan allows ${limit} schedules, and ${used} exist`, details);
}

/** The columns that an update replaces, with their types. */
const DEFINED = {
  key: 'text',
  name: 'text',
  kind: 'delivery_kind',
  timing: 'jsonb',
  anchor_at: 'timestamptz',
  next_run_at: 'timestamptz',
  missed_runs: 'text',
  overlap: 'text',
  url: 'text',
  retry: 'int',
  template: 'bytea',
  updated_at: 'timestamptz',
};
const WRITTEN = {
  id: 'text',
  project_id: 'text',
  api: 'text',
  created_at: 'timestamptz',
  zone_rules: 'text',
  from_apply: 'boolean',
  ...DEFINED,
};
const COLUMNS = Object.keys(WRITTEN) as (keyof typeof WRITTEN)[];

const WRITE = prepared(
  'write-schedules',
  `INSERT INTO schedule (${COLUMNS.join()}, planned_at)
   SELECT *, updated_at FROM unnest(${COLUMNS.map((column, index) => `$${index + 1}::${WRITTEN[column]}[]`).join()}) AS given(${COLUMNS.join()})
   ON CONFLICT (id) DO UPDATE SET zone_rules = least(schedule.zone_rules, excluded.zone_rules),
     planned_at = greatest(schedule.planned_at, excluded.planned_at),
     ${Object.keys(DEFINED)
       .map((column) => `${column} = excluded.${column}`)
       .join()}`,
);

/**
 * The row of a new schedule, or of `existing` with a new definition. An update keeps the next run if the timing is the
 * same, and never changes whether the schedule is paused.
 */
export function scheduleRow(
  { store, calendar }: ScheduleTools,
  scope: ScheduleScope,
  definition: ScheduleDefinition,
  existing?: Schedule,
): Schedule {
  const now = Math.floor(store.clock.now());
  const at = new Date(now);
  const schedule: Schedule = {
    id: ids.next(SCHEDULE_PREFIX, now),
    created_at: at,
    anchor_at: at,
    next_run_at: null,
    last_run_at: null,
    last_run_outcome: null,
    from_apply: false,
    ...existing,
    ...scope,
    ...definition,
    zone_rules: ZONE_RULES,
    template: sealTemplate(store.keyring, scope.project_id, definition.template),
    updated_at: at,
  };
  if (!existing || !sameTiming(existing.timing, definition.timing)) {
    schedule.anchor_at = at;
    if (!existing || existing.next_run_at) schedule.next_run_at = firstRun(calendar, schedule, now);
  }
  return schedule;
}

/** The caller has locked those that exist. */
export async function writeSchedules(sql: Sql, schedules: Schedule[]): Promise<void> {
  const values = COLUMNS.map((column) => schedules.map((schedule) => schedule[column]));
  await sql.query(WRITE, values).catch((error: unknown) => {
    throw violates(error, 'schedule_project_id_api_key_key') ? conflict('Another schedule has this key') : error;
  });
}

/** Creates a schedule, or redefines `existing`, which the caller has locked. */
export async function saveSchedule(
  sql: Sql,
  tools: ScheduleTools,
  scope: ScheduleScope,
  definition: ScheduleDefinition,
  existing?: Schedule,
): Promise<Schedule> {
  const schedule = scheduleRow(tools, scope, definition, existing);
  await writeSchedules(sql, [schedule]);
  await assertWithinPlan(sql, scope.project_id, existing ? 0 : 1);
  return schedule;
}
