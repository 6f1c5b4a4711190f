// The dead-letter queue is a view: the failed messages that have not been taken out of it.
import type { Sql } from '@sendwell/store/db/sql';
import { lockReplays } from '@sendwell/store/deliveries/replay-sources';
import type { Selection } from './select.ts';

export const STILL_IN = `details->'leftDlq' IS NULL`;

/** `failedBy` leaves out later failures, so that a bulk retry does not pick up its own messages when they fail again. */
export const deadLetters = (failedBy?: number): Pick<Selection, 'status' | 'where'> => ({
  status: ['failed'],
  where: (parameters) => [STILL_IN, ...(failedBy ? [`finished_at <= ${parameters.add(new Date(failedBy))}`] : [])],
});

/** Gives how many this call took out. Their record stays until retention deletes it. Call it in a transaction. */
export async function takeFromDlq(sql: Sql, projectId: string, ids: string[]): Promise<number> {
  await lockReplays(sql, projectId);
  const rows = await sql.query(
    `UPDATE record SET details = details || '{"leftDlq": true}'
     WHERE id = ANY ($2) AND project_id = $1 AND kind = 'message' AND ${STILL_IN}
       AND (SELECT status FROM state_of(project_id, id, partition)) = 'failed' RETURNING id`,
    [projectId, ids],
  );
  return rows.length;
}
