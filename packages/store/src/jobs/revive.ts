import type { Policy } from '@sendwell/core/delivery/policy';
import { fromMs } from '../db/sql.ts';
import { readDeliveries } from '../deliveries/columns.ts';
import { lockDedupeKeys } from '../deliveries/key-holders.ts';
import { placeInGroup } from '../engine/groups.ts';
import { moveToPartitions } from '../engine/move-partition.ts';
import { addUncharged, measureUnfinished } from '../engine/unfinished.ts';
import { CURRENT_PARTITION, groupKeyOf, NOW, waitingStatus } from '../engine/work-sql.ts';

const DUE_AT = `greatest(${fromMs('$3')}, ${NOW})::timestamptz(3)`;
const GROUP = groupKeyOf('job', 'job.concurrency_key');
const PLACE = placeInGroup({ project: '$1', queue: 'job.queue', group: GROUP }, DUE_AT);

// A job that is asked for again may have children again, even if its chain was cancelled.
const REVIVE = `
  WITH job AS (
    SELECT * FROM delivery WHERE project_id = $1 AND kind = 'job' AND id = $2
  ), ended AS (
    DELETE FROM outcome WHERE id = (SELECT id FROM job) AND status IN ('failed', 'cancelled') RETURNING id
  ), unmarked AS (
    UPDATE record SET details = details - 'chain_cancelled' WHERE id = (SELECT id FROM ended) AND details ? 'chain_cancelled'
  )
  INSERT INTO work (
    status, project_id, id, partition, queue, origin, priority, group_key, dedupe_key, schedule_id, payload_bytes, revision,
    attempts_recorded, response_status, created_at, due_at, first_due_at, expires_at, started_at, last_started_at, updated_at)
  SELECT ${waitingStatus(DUE_AT)}, project_id, id, partition, queue, origin, priority,
    ${GROUP}, dedupe_key, schedule_id, octet_length(payload), revision,
    attempts_recorded, response_status, created_at, place, place, expires_at, started_at,
    last_started_at, statement_timestamp()
  FROM job JOIN ended USING (id), LATERAL (SELECT ${PLACE} AS place OFFSET 0) AS placed
  RETURNING partition, ${CURRENT_PARTITION} AS target`;

const IS_KEY_HELD = `
  SELECT FROM record, LATERAL (
    SELECT FROM work WHERE project_id = $1 AND dedupe_key = record.dedupe_key AND left(id, 3) = 'job' AND cancel_reason IS NULL LIMIT 1
  ) AS holder WHERE id = $2`;

/**
 * Makes dead or cancelled jobs pending, with a fresh budget. It leaves out those whose dedupe key a live job holds, and fails
 * with `isOverUnfinished` if the plan has no room.
 */
export const reviveJobs: Policy['replayInPlace'] = async (sql, projectId, due, now) => {
  await sql.query(...lockDedupeKeys(projectId));
  await measureUnfinished(sql, projectId, due.length, now);
  const ids: string[] = [];
  for (const { id, at } of due) {
    if ((await sql.query(IS_KEY_HELD, [projectId, id])).length > 0) continue;
    const [revived] = await sql.query<{ partition: number; target: number }>(REVIVE, [projectId, id, at]);
    if (!revived) continue;
    // Its partition may be about to be emptied.
    if (revived.partition !== revived.target) await moveToPartitions(sql, revived.partition, [{ id, ...revived }]);
    ids.push(id);
  }
  await addUncharged(sql, projectId, ids.length, now);
  return readDeliveries(sql, ids);
};
