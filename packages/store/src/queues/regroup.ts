// Only the keyless rows of an ordered queue are in a group and in its indexes. When a queue becomes ordered or stops
// being so, the rows that already wait in it are changed to match, in steps.
import type { Group } from '@sendwell/core/delivery/wakeups';
import type { Sql } from '../db/sql.ts';
import { IS_BLOCKED, ofQueue } from '../engine/work-sql.ts';

const ROWS_PER_STEP = 5000;

const KEY = 'origin, -priority, due_at, id';

const step = (change: string, condition: string) => `
  WITH page AS MATERIALIZED (
    SELECT ctid AS location, origin, priority, due_at, id FROM work
    WHERE status = $3 AND status < 'delivering' AND project_id = $1 AND queue = $2 AND (${KEY}) > ($4, $5, $6, $7)
    ORDER BY project_id, queue, ${KEY} LIMIT ${ROWS_PER_STEP}
  ), changed AS (
    UPDATE work SET ${change} WHERE ctid = ANY (ARRAY(
      SELECT locked.ctid FROM page, LATERAL (SELECT ctid FROM work WHERE ctid = page.location AND ${condition} FOR UPDATE SKIP LOCKED) AS locked))
  )
  SELECT json_build_array(${KEY}) AS cursor FROM page OFFSET ${ROWS_PER_STEP - 1}`;

const JOIN_GROUP = step(`group_key = ''`, 'group_key IS NULL');
const UNBLOCK = step(`status = 'queued', group_key = nullif(group_key, '')`, 'true');

async function changeAll(sql: Sql, statement: string, values: string[]): Promise<void> {
  let cursor: unknown[] | undefined = ['', 0, '-infinity', ''];
  while (cursor) {
    const rows: { cursor: unknown[] }[] = await sql.query(statement, [...values, ...cursor]);
    cursor = rows[0]?.cursor;
  }
}

/** Call it before the queue becomes ordered. A row that it misses joins the group when a fetch meets it. */
export async function groupWaitingWork(sql: Sql, projectId: string, queue: string): Promise<void> {
  for (const status of ['scheduled', 'queued']) await changeAll(sql, JOIN_GROUP, [projectId, queue, status]);
}

/** Call it after the queue has stopped being ordered. A fetch blocks again those that must still wait for their key. */
export const unblockWaitingWork = (sql: Sql, projectId: string, queue: string) =>
  changeAll(sql, UNBLOCK, [projectId, queue, 'blocked']);

const DISSOLVE = `
  UPDATE work SET status = 'queued', group_key = NULL WHERE ctid = ANY (ARRAY(
    SELECT locked.ctid FROM json_to_recordset($1) AS given(project_id text, queue text), LATERAL (
      SELECT ctid FROM work WHERE ${IS_BLOCKED} AND project_id = given.project_id AND group_key = '' AND queue = given.queue
      LIMIT ${ROWS_PER_STEP} FOR UPDATE SKIP LOCKED
    ) AS locked WHERE ${ofQueue('given', 'ordered')} IS NOT TRUE LIMIT ${ROWS_PER_STEP}))`;

/** Frees one step of the keyless rows that `unblockWaitingWork` left behind, as it does if its process dies. */
export async function dissolveGroups(sql: Sql, groups: Group[]): Promise<void> {
  if (groups.length > 0) await sql.query(DISSOLVE, [JSON.stringify(groups)]);
}
