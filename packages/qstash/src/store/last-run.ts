import { ID_PREFIX, type Status } from '@sendwell/core/delivery/model';
import { idFloor } from '@sendwell/core/ids';
import type { ScheduleHead } from '@sendwell/core/schedules/model';
import type { Database } from '@sendwell/store/db/sql';
import { listDeliveries } from '@sendwell/store/lists/list';
import { MAX_ENDPOINTS } from '../protocol/groups.ts';

/** The messages that a schedule's latest run made. */
export async function lastRunMessages(db: Database, { id, project_id, last_run_at }: ScheduleHead) {
  if (!last_run_at) return [];
  return listDeliveries<{ id: string; status: Status }>(db, {
    projectId: project_id,
    kind: 'message',
    filter: { schedule_id: id },
    cursor: idFloor(ID_PREFIX.message, last_run_at.getTime()),
    oldestFirst: true,
    // An earlier run that was made late may have been stored after this one's time.
    whereRecord: (parameters) => [`scheduled_at >= ${parameters.add(last_run_at)}`],
    columns: 'id, status',
    limit: MAX_ENDPOINTS,
  });
}
