import { IS_UNFINISHED } from '../engine/work-sql.ts';

/**
 * Locks the unfinished ones among some ids of the project $1, and selects their rows of `work`. Every writer that waits
 * for several rows takes them in the order of their ids, so no two can deadlock.
 */
export const lockInOrder = (ids: string) => `
  SELECT locked.* FROM (SELECT id COLLATE "C" FROM (${ids}) AS given(id) ORDER BY 1 OFFSET 0) AS wanted, LATERAL (
    SELECT * FROM work WHERE ${IS_UNFINISHED} AND project_id = $1 AND id = wanted.id FOR UPDATE
  ) AS locked`;

/** Matches the rows of `work` with the ids in `ids`, in the project $1. */
export const isWorkOf = (ids: string) => `work.${IS_UNFINISHED} AND work.project_id = $1 AND work.id = ANY (${ids})`;
