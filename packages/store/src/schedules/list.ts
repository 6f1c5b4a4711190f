import type { ScheduleHead, ScheduleScope } from '@sendwell/core/schedules/model';
import type { ScheduleFilter } from '@sendwell/core/schedules/schemas';
import { inAnyCase } from '../any-case.ts';
import { Parameters, type Sql } from '../sql.ts';

const HEAD = `id, project_id, api, key, name, kind, timing, anchor_at, next_run_at, zone_rules, missed_runs, overlap, url,
  retry, last_run_at, last_run_outcome, created_at, updated_at`;

/** Newest first, and one more than `limit`. */
export function listSchedules(sql: Sql, scope: ScheduleScope, { status, key, q, cursor, limit }: ScheduleFilter) {
  const parameters = new Parameters();
  const pattern = q && parameters.add(inAnyCase(q));
  const conditions = [
    `project_id = ${parameters.add(scope.project_id)} AND api = ${parameters.add(scope.api)}`,
    status && `next_run_at IS ${status === 'paused' ? '' : 'NOT'} NULL`,
    key && `key = ${parameters.add(key)}`,
    pattern && `(name ~ ${pattern} OR key ~ ${pattern})`,
    cursor && `id < ${parameters.add(cursor)}`,
  ];
  return sql.query<ScheduleHead>(
    `SELECT ${HEAD} FROM schedule WHERE ${conditions.filter(Boolean).join(' AND ')}
     ORDER BY id DESC LIMIT ${parameters.add(limit + 1)}`,
    parameters.values,
  );
}
