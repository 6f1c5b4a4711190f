import type { Timer } from '@sendwell/core/delivery/wakeups';
import { fromMs, prepared, type Sql, toMs } from '../db/sql.ts';

const SCAN_TIMERS = prepared(
  'scan-timers',
  `SELECT id, ${toMs('due_at')} AS due_at FROM work
  WHERE status = 'scheduled' AND due_at > ${fromMs('$1')} AND due_at <= ${fromMs('$2')} ORDER BY work.due_at LIMIT $3`,
);

export const scanTimers = (sql: Sql, after: number, until: number, limit: number) =>
  sql.query<Timer>(SCAN_TIMERS, [after, until, limit]);
