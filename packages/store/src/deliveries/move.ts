import { type Delivery, ID_PREFIX } from '@sendwell/core/delivery/model';
import { isId } from '@sendwell/core/ids';
import { type Database, fromMs } from '../db/sql.ts';
import { placeInGroup } from '../engine/groups.ts';
import { waitingStatus } from '../engine/work-sql.ts';
import { readDeliveries } from './columns.ts';
import type { DeliveryRef } from './find.ts';
import { IS_UNCLAIMED } from './lock.ts';

const DUE_AT = `greatest(${fromMs('$3')}, statement_timestamp())::timestamptz(3)`;
const PLACE = placeInGroup({ project: '$1', queue: 'work.queue', group: 'work.group_key' }, DUE_AT);

// One that is retrying keeps its position in an ordered queue.
const MOVE_WORK = `
  UPDATE work SET due_at = ${PLACE}, first_due_at = CASE WHEN attempts_made = 0 THEN ${PLACE} ELSE first_due_at END,
    status = ${waitingStatus(DUE_AT)}, updated_at = statement_timestamp()
  WHERE ${IS_UNCLAIMED} AND project_id = $1 AND id = $2 AND (expires_at IS NULL OR expires_at > ${DUE_AT})
  RETURNING partition`;

const MOVE_RECORD = `
  UPDATE record SET scheduled_at = coalesce(${fromMs('$3')}, statement_timestamp()), scheduled_as = $4
  WHERE id = $1 AND partition = $2`;

/** Gives a waiting delivery another time, by default now. Undefined if it is not waiting, or would expire by then. */
export async function moveIfWaiting(
  db: Pick<Database, 'transaction'>,
  { projectId, kind, id }: DeliveryRef,
  to: { scheduled_at?: number; scheduled_as?: string },
): Promise<Delivery | undefined> {
  if (!isId(ID_PREFIX[kind], id)) return undefined;
  return db.transaction(async (sql) => {
    const [moved] = await sql.query<{ partition: number }>(MOVE_WORK, [projectId, id, to.scheduled_at]);
    if (!moved) return undefined;
    await sql.query(MOVE_RECORD, [id, moved.partition, to.scheduled_at, to.scheduled_as]);
    return (await readDeliveries(sql, [id]))[0];
  });
}
