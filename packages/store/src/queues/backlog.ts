// Backlogs are counted when asked for, since counters would make every transition contend for a row.
import type { Backlog } from '@sendwell/core/queues/objects';
import { type Database, type Sql, toMs } from '../sql.ts';

/** Every range is counted this far at first. Those that hold more then share the budget. */
const FIRST_LOOK = 100;
const ROW_BUDGET = 120_000;

/** With other plans ruled out, each ORDER BY in this folder names the one index that its statement walks. */
const ALONG_INDEXES = `
  SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL enable_seqscan = off;
  SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off; SET LOCAL enable_incremental_sort = off`;

/** The counts and lists of this folder run inside it, on one snapshot. */
export const surveying = <Result>(db: Database, work: (sql: Sql) => Promise<Result>) =>
  db.transaction(async (sql) => {
    await sql.query(ALONG_INDEXES);
    return work(sql);
  });

/** Due rows, spelled as the two indexes on (project_id, queue, origin, -priority, due_at) spell them. */
export const IN_LANE = { queued: `status = 'queued'`, blocked: `status = 'blocked' AND kind IS NOT NULL` };

export type DueStatus = keyof typeof IN_LANE;

/** A stretch of one index. `owner` is the queue, or the origin, whose backlog it adds to. */
type Range =
  | { part: DueStatus; owner: string; queue: string; origin?: string }
  | { part: 'scheduled'; owner: string; queue: string }
  | { part: 'host'; host: string };

// Ordering by priority as well would need the table's rows, where the index alone can answer.
const dueIn = (part: DueStatus) => `(
  SELECT span.owner, due_at FROM delivery
  WHERE span.part = '${part}' AND ${IN_LANE[part]} AND project_id = $1 AND queue = span.queue
    AND origin BETWEEN coalesce(span.origin, '') AND coalesce(span.origin, '~')
  ORDER BY origin LIMIT $3)`;

// The status is a range and not one value, or ordering by it would say nothing about the index.
const scheduledIn = (part: string, column: string, owner: string) => `(
  SELECT ${owner}, due_at FROM delivery
  WHERE span.part = '${part}' AND status < 'queued' AND (status = 'scheduled' OR status >= 'succeeded')
    AND project_id = $1 AND ${column} = span.${column}
  ORDER BY status, id LIMIT $3)`;

const TALLY = `
  SELECT span.number, tally.* FROM json_to_recordset($2) AS span(number int, part text, owner text, queue text, origin text, host text),
  LATERAL (
    SELECT owner, count(*) AS rows, count(*) FILTER (WHERE due_at <= statement_timestamp()) AS due, ${toMs('min(due_at)')} AS first_due_at
    FROM (
      ${dueIn('queued')} UNION ALL ${dueIn('blocked')}
      UNION ALL ${scheduledIn('scheduled', 'queue', 'span.owner')} UNION ALL ${scheduledIn('host', 'host', 'origin')}
    ) AS found(owner, due_at) GROUP BY owner
  ) AS tally`;

interface Tally {
  number: number;
  owner: string;
  rows: number;
  due: number;
  first_due_at: number;
}

/** Gives the tallies of the ranges that hold at most `limit` rows, and apart from them those of the others. */
async function tally(sql: Sql, projectId: string, ranges: Range[], limit: number) {
  const spans = JSON.stringify(ranges.map((range, number) => ({ ...range, number })));
  const tallies = ranges.length > 0 ? await sql.query<Tally>(TALLY, [projectId, spans, limit + 1]) : [];
  const sizes = ranges.map(() => 0);
  for (const { number, rows } of tallies) sizes[number]! += rows;
  return {
    tallies,
    whole: tallies.filter(({ number }) => sizes[number]! <= limit),
    longer: ranges.filter((_, number) => sizes[number]! > limit),
  };
}

const RUNNING = `
  SELECT queue, origin, count(*) FROM (
    SELECT queue, origin FROM delivery WHERE status = 'delivering' AND project_id = $1 ORDER BY queue, concurrency_key
  ) AS running GROUP BY 1, 2`;

export const runningLanes = (sql: Sql, projectId: string) =>
  sql.query<{ queue: string; origin: string; count: number }>(RUNNING, [projectId]);

async function backlogs(sql: Sql, projectId: string, by: 'queue' | 'origin', owners: string[], ranges: Range[]) {
  const firstLimit = Math.min(FIRST_LOOK, Math.ceil(ROW_BUDGET / Math.max(1, ranges.length)));
  const first = await tally(sql, projectId, ranges, firstLimit);
  const second = await tally(sql, projectId, first.longer, Math.ceil(ROW_BUDGET / first.longer.length));
  const all = new Map(
    owners.map((owner): [string, Backlog] => [
      owner,
      { scheduled: 0, queued: 0, delivering: 0, oldest_due_at: null, capped: false },
    ]),
  );
  for (const { owner, rows, due, first_due_at } of [...first.whole, ...second.tallies]) {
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
  for (const range of second.longer) {
    const touched = range.part === 'host' ? owners.filter((origin) => hostOf(origin) === range.host) : [range.owner];
    for (const owner of touched) all.get(owner)!.capped = true;
  }
  return all;
}

const hostOf = (origin: string) => new URL(origin).hostname;

/** The unfinished work of each of these queues. */
export function queueBacklogs(sql: Sql, projectId: string, names: string[]): Promise<Map<string, Backlog>> {
  const parts = ['scheduled', 'queued', 'blocked'] as const;
  const ranges = names.flatMap((queue) => parts.map((part): Range => ({ part, owner: queue, queue })));
  return backlogs(sql, projectId, 'queue', names, ranges);
}

export interface DueLane {
  part: DueStatus;
  queue: string;
  origin: string;
}

/** The unfinished work of each of these origins, given the lanes that hold their due work. */
export function originBacklogs(sql: Sql, projectId: string, origins: string[], lanes: DueLane[]) {
  const ranges: Range[] = [
    ...lanes.filter((lane) => origins.includes(lane.origin)).map((lane) => ({ ...lane, owner: lane.origin })),
    ...[...new Set(origins.map(hostOf))].map((host) => ({ part: 'host' as const, host })),
  ];
  return backlogs(sql, projectId, 'origin', origins, ranges);
}
