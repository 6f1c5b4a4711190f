import { IS_UNFINISHED } from '../engine/work-sql.ts';

/**
 * Locks the unfinished ones among some ids of the project $1, and selects their rows of `work`. Every writer that waits
 * for several rows takes them in the order of their ids, so no two can deadlock.
 */
export const lockInOrder = (ids: string) => `
  SELECT locked.* FROM (SELECT id COLLATE "C" FROM (${ids}) AS given(id) ORDER BY 1 OFFSET 0) AS wanted, LATERAL (
    SELECT ctid AS location, * FROM work WHERE ${IS_UNFINISHED} AND project_id = $1 AND id = wanted.id FOR UPDATE
  ) AS locked`;

/**
 * Matches rows that an earlier statement of the transaction has locked, by their `location`. Given a list of ids, a planner
 * whose statistics do not know the project reads all of its work.
 */
export const isAt = (locations: string) => `ctid = ANY (${locations}::tid[])`;

/** For a look-up by id. With the waiting statuses named, the planner may walk `work_lane` and not the primary key. */
export const IS_UNCLAIMED = `${IS_UNFINISHED} AND claim_token IS NULL`;
