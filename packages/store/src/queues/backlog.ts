// Backlogs are counted when asked for, since counters would make every transition contend for a row.
import { WAITING } from '@sendwell/core/delivery/model';
import type { Backlog } from '@sendwell/core/queues/objects';
import { type Database, type Sql, toMs } from '../db/sql.ts';

/** Every range is counted this far at first. Those that hold more then share the budget. */
const FIRST_LOOK = 100;
const ROW_BUDGET = 120_000;

/** With other plans ruled out, each ORDER BY in this folder names the one index that its statement walks. */
const ALONG_INDEXES = `
  SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;
  SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off; SET LOCAL enable_incremental_sort = off`;

/** The counts and lists of this folder run inside it, on one snapshot. */
export const inSnapshot = <Result>(db: Database, work: (sql: Sql) => Promise<Result>) =>
  db.transaction(async (sql) => {
    await sql.query(ALONG_INDEXES);
    return work(sql);
  });

/** A stretch of the index `work_lane`. `owner` is the queue, or the origin, whose backlog it adds to. */
export interface Range {
  status: (typeof WAITING)[number];
  queue: string;
  origin?: string;
  owner: string;
}

// Ordering by priority as well would need the table's rows, where the index alone can answer.
const COUNT_RANGES = `
  SELECT span.number, span.owner, counted.*
  FROM json_to_recordset($2) AS span(number int, status delivery_status, owner text, queue text, origin text), LATERAL (
    SELECT count(*) AS rows, count(*) FILTER (WHERE is_due) AS due, ${toMs('min(due_at)')} AS first_due_at FROM (
      SELECT due_at, status <> 'scheduled' OR due_at <= statement_timestamp() AS is_due FROM work
      WHERE status = span.status AND status < 'delivering' AND project_id = $1 AND queue = span.queue
        AND origin BETWEEN coalesce(span.origin, '') AND coalesce(span.origin, '~')
      ORDER BY origin LIMIT $3
    ) AS found
  ) AS counted`;

interface RangeCount {
  number: number;
  owner: string;
  rows: number;
  due: number;
  first_due_at: number;
}

/** Counts up to `limit` rows of each range. `whole` has the counts that are complete, and `longer` the ranges that hold more. */
async function countRanges(sql: Sql, projectId: string, ranges: Range[], limit: number) {
  const spans = JSON.stringify(ranges.map((range, number) => ({ ...range, number })));
  const counts = ranges.length > 0 ? await sql.query<RangeCount>(COUNT_RANGES, [projectId, spans, limit + 1]) : [];
  return {
    counts,
    whole: counts.filter(({ rows }) => rows <= limit),
    longer: counts.filter(({ rows }) => rows > limit).map(({ number }) => ranges[number]!),
  };
}

const RUNNING = `SELECT queue, origin, count(*) FROM work WHERE status = 'delivering' AND project_id = $1 GROUP BY 1, 2`;

export const runningLanes = (sql: Sql, projectId: string) =>
  sql.query<{ queue: string; origin: string; count: number }>(RUNNING, [projectId]);

async function backlogs(sql: Sql, projectId: string, by: 'queue' | 'origin', owners: string[], ranges: Range[]) {
  const firstLimit = Math.min(FIRST_LOOK, Math.ceil(ROW_BUDGET / Math.max(1, ranges.length)));
  const first = await countRanges(sql, projectId, ranges, firstLimit);
  const second = await countRanges(sql, projectId, first.longer, Math.ceil(ROW_BUDGET / first.longer.length));
  const all = new Map(
    owners.map((owner): [string, Backlog] => [
      owner,
      { scheduled: 0, queued: 0, delivering: 0, oldest_due_at: null, capped: false },
    ]),
  );
  for (const { owner, rows, due, first_due_at } of [...first.whole, ...second.counts]) {
    const backlog = all.get(owner);
    if (!backlog) continue;
    backlog.queued += due;
    backlog.scheduled += rows - due;
    if (due > 0) backlog.oldest_due_at = Math.min(backlog.oldest_due_at ?? Infinity, first_due_at);
  }
  for (const lane of await runningLanes(sql, projectId)) {
    const backlog = all.get(lane[by]);
    if (backlog) backlog.delivering += lane.count;
  }
  for (const { owner } of second.longer) all.get(owner)!.capped = true;
  return all;
}

/** The unfinished work of each of these queues. */
export function queueBacklogs(sql: Sql, projectId: string, names: string[]): Promise<Map<string, Backlog>> {
  const ranges = names.flatMap((queue) => WAITING.map((status) => ({ status, owner: queue, queue })));
  return backlogs(sql, projectId, 'queue', names, ranges);
}

/** The unfinished work of each of these origins, given the lanes that hold their waiting work. */
export function originBacklogs(sql: Sql, projectId: string, origins: string[], lanes: Range[]) {
  const ranges = lanes.filter((lane) => origins.includes(lane.owner));
  return backlogs(sql, projectId, 'origin', origins, ranges);
}
