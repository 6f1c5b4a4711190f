import { conflict, overPlan } from '@sendwell/core/errors';
import { newId } from '@sendwell/core/ids';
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
import { violates } from '../errors.ts';
import { lock, prepared, type Sql } from '../sql.ts';
import { countSchedules } from './find.ts';
import type { ScheduleTools } from './tools.ts';

const READ_LIMIT = prepared('schedule-limit', 'SELECT max_schedules FROM project WHERE id = $1');

async function assertRoomInPlan(sql: Sql, projectId: string): Promise<void> {
  const [project] = await sql.query<{ max_schedules: number | null }>(READ_LIMIT, [projectId]);
  const limit = project?.max_schedules;
  if (limit == null) return;
  await lock(sql, `schedule count ${projectId}`);
  const used = await countSchedules(sql, projectId);
  if (used < limit) return;
  const details = { resource: 'schedules', used, limit, requested: 1, resets_at: null };
  throw overPlan(`The plan allows ${limit} schedules, and ${used} exist`, details);
}

const DEFINED = [
  'key',
  'name',
  'kind',
  'timing',
  'anchor_at',
  'next_run_at',
  'missed_runs',
  'overlap',
  'url',
  'retry',
  'template',
  'updated_at',
] as const;
const WRITTEN = ['id', 'project_id', 'api', 'created_at', 'zone_rules', ...DEFINED] as const;

const SAVE = prepared(
  'save-schedule',
  `INSERT INTO schedule (${WRITTEN.join()}) VALUES (${WRITTEN.map((_, index) => `$${index + 1}`).join()})
   ON CONFLICT (id) DO UPDATE SET zone_rules = least(schedule.zone_rules, excluded.zone_rules),
     ${DEFINED.map((column) => `${column} = excluded.${column}`).join()}`,
);

/**
 * Creates a schedule, or redefines `existing`, which the caller has locked. An update keeps the next run if the
 * timing is the same, and never changes whether the schedule is paused.
 */
export async function saveSchedule(
  sql: Sql,
  { store, calendar }: ScheduleTools,
  scope: ScheduleScope,
  definition: ScheduleDefinition,
  existing?: Schedule,
): Promise<Schedule> {
  if (!existing) await assertRoomInPlan(sql, scope.project_id);
  const now = Math.floor(store.clock.now());
  const at = new Date(now);
  const schedule: Schedule = {
    id: newId(SCHEDULE_PREFIX, now),
    created_at: at,
    anchor_at: at,
    next_run_at: null,
    last_run_at: null,
    last_run_outcome: null,
    ...existing,
    zone_rules: ZONE_RULES,
    ...scope,
    ...definition,
    template: sealTemplate(store.keyring, scope.project_id, definition.template),
    updated_at: at,
  };
  if (!existing || !sameTiming(existing.timing, definition.timing)) {
    schedule.anchor_at = at;
    if (!existing || existing.next_run_at) schedule.next_run_at = firstRun(calendar, schedule, now);
  }

  const values = WRITTEN.map((column) => schedule[column]);
  await sql.query(SAVE, values).catch((error: unknown) => {
    throw violates(error, 'schedule_project_id_api_key_key') ? conflict('Another schedule has this key') : error;
  });
  return schedule;
}
