import { conflict } from '@sendwell/core/errors';
import { violates } from '../db/errors.ts';
import type { Sql } from '../db/sql.ts';
import { lockDedupeKeys } from '../deliveries/refresh.ts';
import { placeInGroup } from '../engine/groups.ts';
import { moveToPartitions } from '../engine/move-partition.ts';
import { addUncharged, measureUnfinished } from '../engine/unfinished.ts';
import { CURRENT_PARTITION, groupKeyOf, NOW } from '../engine/work-sql.ts';
import { findJob, type JobRow } from './read.ts';

const GROUP = groupKeyOf('job', 'job.concurrency_key');
const PLACE = placeInGroup({ project: '$1', queue: 'job.queue', group: GROUP }, NOW);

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
  SELECT 'queued', project_id, id, partition, queue, origin, priority,
    ${GROUP}, dedupe_key, schedule_id, octet_length(payload), revision,
    attempts_recorded, response_status, created_at, place, place, expires_at, started_at,
    last_started_at, statement_timestamp()
  FROM job JOIN ended USING (id), LATERAL (SELECT ${PLACE} AS place OFFSET 0) AS placed
  RETURNING partition, ${CURRENT_PARTITION} AS target`;

async function revive(sql: Sql, projectId: string, id: string): Promise<JobRow | undefined> {
  const [revived] = await sql
    .query<{ partition: number; target: number }>(REVIVE, [projectId, id])
    .catch((error: unknown) => {
      throw violates(error, 'work_dedupe') ? conflict("A live job holds this job's dedupe_key") : error;
    });
  if (!revived) return undefined;
  // Its partition may be about to be emptied.
  if (revived.partition !== revived.target) await moveToPartitions(sql, revived.partition, [{ id, ...revived }]);
  return findJob(sql, projectId, id);
}

/**
 * Makes a dead or cancelled job due now, with a fresh budget. Undefined if it is neither. Call it in a transaction. It
 * fails with `isOverUnfinished` if the plan has no room.
 */
export async function reviveIfEnded(sql: Sql, projectId: string, id: string, now: number): Promise<JobRow | undefined> {
  await lockDedupeKeys(sql, projectId);
  await measureUnfinished(sql, projectId, 1, now);
  const row = await revive(sql, projectId, id);
  if (row) await addUncharged(sql, projectId, 1, now);
  return row;
}

const IS_KEY_HELD = `
  SELECT FROM record, LATERAL (
    SELECT FROM work WHERE project_id = $1 AND dedupe_key = record.dedupe_key AND left(id, 3) = 'job' AND cancel_reason IS NULL LIMIT 1
  ) AS holder WHERE id = $2`;

/** The same for these jobs in turn, but it leaves out those whose dedupe key a live job holds. */
export async function reviveAll(sql: Sql, projectId: string, ids: string[], now: number): Promise<JobRow[]> {
  await lockDedupeKeys(sql, projectId);
  await measureUnfinished(sql, projectId, ids.length, now);
  const revived: JobRow[] = [];
  for (const id of ids) {
    if ((await sql.query(IS_KEY_HELD, [projectId, id])).length > 0) continue;
    const row = await revive(sql, projectId, id);
    if (row) revived.push(row);
  }
  await addUncharged(sql, projectId, revived.length, now);
  return revived;
}
