import { parseJson, stringifyJson } from '../json.ts';
import type { Keyring } from '../keyring.ts';
import { HOUR } from '../time.ts';
import type { Calendar } from './calendar.ts';
import type { MissedRunPolicy } from './plan-runs.ts';
import type { OverlapPolicy, RunOutcome } from './schemas.ts';
import type { Timing } from './timing.ts';

/** Where a schedule belongs. Its key is unique there. */
export interface ScheduleScope {
  project_id: string;
  /** The API through which it was made: `v1`, or an add-on's. */
  api: string;
}

/** The schedules that a caller may see. */
export interface VisibleSchedules {
  project_id: string;
  apis: readonly string[];
}

export type ScheduleKind = 'request' | 'job' | 'message';

interface Settings {
  key: string | null;
  name: string;
  kind: ScheduleKind;
  timing: Timing;
  missed_runs: MissedRunPolicy;
  overlap: OverlapPolicy;
  /** `url` and `retry` are copied from the template, so that a list need not open it. */
  url: string;
  retry: number;
}

/** What an API saves. Only the kind knows the template's shape, which is any JSON. */
export interface ScheduleDefinition extends Settings {
  template: object;
}

export interface ScheduleHead extends Settings, ScheduleScope {
  id: string;
  anchor_at: Date;
  /** Null while paused. */
  next_run_at: Date | null;
  /** The oldest release of the time zone rules that may have planned `next_run_at`. */
  zone_rules: string;
  last_run_at: Date | null;
  last_run_outcome: RunOutcome | null;
  /** `apply` created it, and so may prune it. */
  from_apply?: boolean;
  created_at: Date;
  updated_at: Date;
}

export interface Schedule extends ScheduleHead {
  template: Uint8Array;
  /** These two are kept by the store, for when the database's clock goes back. */
  planned_at?: Date | null;
  rewound_from?: Date | null;
}

export const sealTemplate = (keyring: Keyring, projectId: string, template: object) =>
  keyring.sealText(stringifyJson(template), projectId);

export const openTemplate = (keyring: Keyring, schedule: Schedule) =>
  parseJson(keyring.openText(schedule.template, schedule.project_id));

export const seriesOf = (calendar: Calendar, schedule: Pick<Schedule, 'timing' | 'anchor_at'>) =>
  calendar.series(schedule.timing, schedule.anchor_at.getTime());

/** Where a new, retimed or resumed schedule starts: after now, and after its last run even if clocks disagree. */
export const firstRun = (
  calendar: Calendar,
  schedule: Pick<Schedule, 'timing' | 'anchor_at' | 'last_run_at'>,
  now: number,
) => new Date(seriesOf(calendar, schedule).after(Math.max(now, schedule.last_run_at?.getTime() ?? 0)));

/** More than a change of a zone's rules moves its clocks. */
const MAX_RULE_SHIFT_MS = 3 * HOUR;

/**
 * The stored next run under today's zone rules. The search starts shortly before that run, so a run that has moved
 * into the past is still made, and one that has been made is not made again at its new time.
 */
export function replannedRun(calendar: Calendar, schedule: ScheduleHead): number | null {
  const planned = schedule.next_run_at?.getTime() ?? null;
  if (planned === null || schedule.timing.type !== 'cron') return planned;
  const settledUntil = Math.max(schedule.last_run_at?.getTime() ?? 0, schedule.updated_at.getTime());
  return seriesOf(calendar, schedule).after(Math.max(planned - MAX_RULE_SHIFT_MS, Math.min(settledUntil, planned - 1)));
}
