import type { Delivery } from '@sendwell/core/delivery/model';
import { fromMs, type Sql } from '../db/sql.ts';
import { NOT_BEGUN, placeInGroup } from '../engine/groups.ts';
import { waitingStatus } from '../engine/work-sql.ts';
import { readDeliveries } from './columns.ts';
import { isAt, lockInOrder } from './lock.ts';

const DUE_AT = `greatest(${fromMs('$3')}, statement_timestamp())::timestamptz(3)`;
const PLACE = placeInGroup({ project: '$1', queue: 'work.queue', group: 'work.group_key' }, DUE_AT);

// A row that is already due has a place in its line, which it would lose by being moved to now. OFFSET keeps the
// planner from looking for the ids among all that is scheduled.
const LOCK = `
  SELECT location FROM (${lockInOrder('SELECT unnest($2::text[])')} OFFSET 0) AS w
  WHERE claim_token IS NULL AND (expires_at IS NULL OR expires_at > ${DUE_AT})
    AND (${fromMs('$3')} IS NOT NULL OR status = 'scheduled' AND due_at > statement_timestamp())`;

// One that is retrying, or was handed back and is only brought forward, keeps its position in an ordered queue.
const TAKES_NEW_PLACE = `attempts_made = 0 AND (${fromMs('$3')} IS NOT NULL OR ${NOT_BEGUN})`;

const MOVE = `
  WITH moved AS (
    UPDATE work SET due_at = ${PLACE}, first_due_at = CASE WHEN ${TAKES_NEW_PLACE} THEN ${PLACE} ELSE first_due_at END,
      status = ${waitingStatus(DUE_AT)}, group_key = coalesce(group_key, $5), updated_at = statement_timestamp()
    WHERE ${isAt('$2')} RETURNING id
  )
  UPDATE record SET scheduled_at = coalesce(${fromMs('$3')}, statement_timestamp()), scheduled_as = $4
  WHERE id = ANY (ARRAY(SELECT id FROM moved)) RETURNING id`;

export interface NewTime {
  scheduled_at?: number;
  scheduled_as?: string;
  /** A concurrency group for those that are in none. */
  group?: string;
}

/**
 * Gives waiting deliveries another time, by default now, and returns those that it changed. It leaves out any that would
 * expire by then. Call it in a transaction.
 */
export async function moveWaiting(sql: Sql, projectId: string, ids: string[], to: NewTime = {}): Promise<Delivery[]> {
  const locked = await sql.query<{ location: string }>(LOCK, [projectId, ids, to.scheduled_at]);
  if (locked.length === 0) return [];
  const locations = locked.map((row) => row.location);
  const moved = await sql.query<{ id: string }>(MOVE, [
    projectId,
    locations,
    to.scheduled_at,
    to.scheduled_as,
    to.group,
  ]);
  return readDeliveries(
    sql,
    moved.map((row) => row.id),
  );
}
