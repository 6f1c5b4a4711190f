import type { Group } from '@sendwell/core/delivery/wakeups';
import { prepared, type Sql } from '../db/sql.ts';
import { groupHead, isGroupBusy } from './groups.ts';
import { IS_BLOCKED, ofQueue } from './work-sql.ts';

const groupAfter = (after: string) => `
  SELECT project_id, group_key, queue FROM work WHERE ${IS_BLOCKED} AND (project_id, group_key, queue) > (${after})
  ORDER BY project_id, group_key, queue LIMIT 1`;

const SCAN_GROUPS = prepared(
  'scan-groups',
  `WITH RECURSIVE walk AS (
    (${groupAfter('$1, $2, $3')})
    UNION ALL
    SELECT next.* FROM walk, LATERAL (${groupAfter('walk.project_id, walk.group_key, walk.queue')}) AS next
  ), part AS MATERIALIZED (SELECT *, ${ofQueue('walk', 'ordered')} IS TRUE AS ordered FROM walk LIMIT $4)
  SELECT project_id, queue, group_key,
    (SELECT status FROM ${groupHead('part')} AS head) = 'blocked' AND NOT ${isGroupBusy('part')} AS stalled,
    group_key = '' AND NOT ordered AS obsolete
  FROM part`,
);

/**
 * The groups with blocked rows, in index order after `after`. A stalled one is free, but its head is still blocked. An
 * obsolete one is the keyless group of a queue that is no longer ordered.
 */
export const scanGroups = (sql: Sql, after: Group | undefined, limit: number) =>
  sql.query<Group & { stalled: boolean; obsolete: boolean }>(SCAN_GROUPS, [
    after?.project_id ?? '',
    after?.group_key ?? '',
    after?.queue ?? '',
    limit,
  ]);
