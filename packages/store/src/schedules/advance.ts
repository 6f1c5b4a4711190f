import type { RunOutcome } from '@sendwell/core/schedules/schemas';
import { ZONE_RULES } from '@sendwell/core/schedules/time-zone';
import { fromMs, type Sql } from '../db/sql.ts';

export interface Advance {
  id: string;
  /** Null pauses the schedule. */
  next: number | null;
  /** The planned time of the latest run, and what became of it. Both are left out if there was no run. */
  ran?: number;
  outcome?: RunOutcome;
}

// Not prepared: a plan made while the table was small would go on reading all of it as it grows.
const ADVANCE = `UPDATE schedule SET next_run_at = ${fromMs('a.next')}, last_run_at = greatest(${fromMs('a.ran')}, last_run_at),
     last_run_outcome = coalesce(a.outcome, last_run_outcome), zone_rules = least(zone_rules, $3),
     planned_at = greatest(planned_at, ${fromMs('$4')})
   FROM json_to_recordset($1) AS a(id text, next float8, ran float8, outcome text)
   WHERE schedule.id = a.id AND schedule.id = ANY ($2)`;

/** `now` is the time by which the advances were planned. */
export async function advanceSchedules(sql: Sql, advances: Advance[], now: number): Promise<void> {
  await sql.query(ADVANCE, [JSON.stringify(advances), advances.map(({ id }) => id), ZONE_RULES, now]);
}
