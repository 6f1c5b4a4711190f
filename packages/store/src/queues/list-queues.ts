import { WAITING } from '@sendwell/core/delivery/model';
import type { NameCursor } from '@sendwell/core/name-cursor';
import { plainQueue, type Queue } from '@sendwell/core/queues/objects';
import type { Sql } from '../db/sql.ts';
import { QUEUE_COLUMNS } from './settings.ts';

const WITH_SETTINGS = `
  SELECT * FROM (
    SELECT ${QUEUE_COLUMNS}, (extract(epoch FROM created_at) * 1000000)::bigint AS rank
    FROM queue WHERE project_id = $1 AND strpos(name, '/') = 0 AND name ~ $5
  ) AS listed WHERE $2::bigint IS NULL OR (rank, name) < ($2, $3) ORDER BY rank DESC, name DESC LIMIT $4`;

const waitingNameAfter = (status: string, after: string) =>
  `(SELECT queue FROM work WHERE status = '${status}' AND project_id = $1 AND queue > ${after} ORDER BY queue, origin LIMIT 1)`;

const busyNameAfter = (after: string) =>
  `least(${WAITING.map((status) => waitingNameAfter(status, after)).join(', ')}, (SELECT min(queue) FROM running WHERE queue > ${after}))`;

// Three index descents for each name. A name with a slash leaps past the others that begin as it does.
const WITHOUT_SETTINGS = `
  WITH RECURSIVE running AS MATERIALIZED (
    SELECT DISTINCT queue FROM work WHERE status = 'delivering' AND project_id = $1
  ), walk(name) AS (
    SELECT ${busyNameAfter('$2')}
    UNION ALL
    SELECT ${busyNameAfter(`greatest(name, substring(name FROM '^[^/]*/') || '~')`)} FROM walk WHERE name IS NOT NULL
  )
  SELECT name FROM walk
  WHERE strpos(name, '/') = 0 AND name ~ $4
    AND (SELECT true FROM queue WHERE project_id = $1 AND queue.name = walk.name) IS NULL LIMIT $3`;

/** The queues that /v1 can name: those with settings, newest first, then by name those that only have unfinished work. */
export async function listQueues(
  sql: Sql,
  projectId: string,
  after: NameCursor | undefined,
  limit: number,
  namePattern = '',
) {
  const isPastSettings = after?.rank === 0;
  const values = [projectId, after?.rank, after?.name, limit, namePattern];
  const first = isPastSettings ? [] : await sql.query<Queue & NameCursor>(WITH_SETTINGS, values);
  if (first.length === limit) return first;
  const rest = await sql.query<{ name: string }>(WITHOUT_SETTINGS, [
    projectId,
    isPastSettings ? after.name : '',
    limit - first.length,
    namePattern,
  ]);
  return [...first, ...rest.map(({ name }) => ({ ...plainQueue(name), rank: 0 }))];
}
