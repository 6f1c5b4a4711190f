import type { ScheduleHead, VisibleSchedules } from '@sendwell/core/schedules/model';
import type { ScheduleFilter } from '@sendwell/core/schedules/schemas';
import { inAnyCase } from '../db/any-case.ts';
import { Parameters, type Sql } from '../db/sql.ts';

const HEAD = `id, project_id, api, key, name, kind, timing, anchor_at, next_run_at, zone_rules, missed_runs, overlap, url,
  retry, last_run_at, last_run_outcome, created_at, updated_at`;

/** Newest first, and one more than `limit`. */
export function listSchedules(sql: Sql, visible: VisibleSchedules, filter: ScheduleFilter) {
  const { status, key, q, cursor, limit } = filter;
  const parameters = new Parameters();
  const pattern = q && parameters.add(inAnyCase(q));
  const conditions = [
    `project_id = ${parameters.add(visible.project_id)} AND api = wanted`,
    status && `next_run_at IS ${status === 'paused' ? '' : 'NOT'} NULL`,
    key && `key = ${parameters.add(key)}`,
    pattern && `(name ~ ${pattern} OR key ~ ${pattern})`,
    cursor && `id < ${parameters.add(cursor)}`,
  ];
  const newest = `ORDER BY id DESC LIMIT ${parameters.add(limit + 1)}`;
  // The index is in id order only within one API, so each is read by itself. `api = ANY` would sort all their rows.
  return sql.query<ScheduleHead>(
    `SELECT found.* FROM unnest(${parameters.add(visible.apis)}::text[]) AS wanted, LATERAL (
       SELECT ${HEAD} FROM schedule WHERE ${conditions.filter(Boolean).join(' AND ')} ${newest}
     ) AS found ${newest}`,
    parameters.values,
  );
}
