import { ID_PREFIX, type Status } from '@sendwell/core/delivery/model';
import { idFloor } from '@sendwell/core/ids';
import { MAX_ENDPOINTS } from '@sendwell/core/qstash/groups';
import type { ScheduleHead } from '@sendwell/core/schedules/model';
import { listDeliveries } from '../deliveries/list.ts';
import type { Sql } from '../sql.ts';

/** The messages that a schedule's latest run made. */
export async function lastRunMessages(sql: Sql, { id, project_id, last_run_at }: ScheduleHead) {
  if (!last_run_at) return [];
  return listDeliveries<{ id: string; status: Status }>(sql, {
    projectId: project_id,
    kind: 'message',
    filter: { schedule_id: id },
    where: (parameters) => [`id >= ${parameters.add(idFloor(ID_PREFIX.message, last_run_at.getTime()))}`],
    columns: 'id, status',
    limit: MAX_ENDPOINTS,
  });
}
