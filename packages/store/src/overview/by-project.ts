import { fromMs, type Sql } from '../db/sql.ts';
import { FUTURE } from './gauges.ts';
import { IS_RETRYING } from './retrying.ts';
import { OVERDUE } from './startable.ts';

export interface ProjectCounts {
  id: string;
  name: string;
  count: number;
}

const ended = (column: string) => `
  SELECT project_id, sum(${column})::bigint AS count FROM destination_tally, range
  WHERE step_ms = range.step AND at >= range.since GROUP BY project_id`;

const unfinished = (rows: string) => `SELECT project_id, count(*) FROM work WHERE ${rows} GROUP BY project_id`;

const COUNTS = {
  succeeded: ended('succeeded'),
  failed: ended('failed'),
  retrying: unfinished(IS_RETRYING),
  queued: unfinished(`status IN ('queued', 'blocked') OR ${OVERDUE}`),
  delivering: unfinished(`status = 'delivering'`),
  scheduled: unfinished(FUTURE),
};

export const TOTALS = Object.keys(COUNTS) as (keyof typeof COUNTS)[];

/** The largest parts of one of the overview's totals. It may read all unfinished work, so it is not for polling. */
export const countByProject = (sql: Sql, total: keyof typeof COUNTS, since: number, stepMs: number) =>
  sql.query<ProjectCounts>(
    `WITH range AS (SELECT ${fromMs('$1')} AS since, $2::int AS step)
     SELECT id, name, count FROM (${COUNTS[total]}) AS counted JOIN project ON id = project_id
     WHERE deleted_at IS NULL AND count > 0 ORDER BY count DESC, id LIMIT 200`,
    [since, stepMs],
  );
