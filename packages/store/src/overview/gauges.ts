import { type Sql, toMs } from '../db/sql.ts';
import { IS_LIVE, IS_REMEMBERED } from '../engine/heartbeat.ts';
import { oldestStartable, OVERDUE } from './startable.ts';

/** `queued` is all work that is due and not blocked, also what no deliverer has staged yet. */
export type StateCounts = Record<'scheduled' | 'queued' | 'blocked' | 'delivering', number>;

export interface Gauges {
  backlog: StateCounts;
  /** A state held too many rows to count, so its figure comes from a sample of the table. */
  is_estimate: boolean;
  /** Of work that could start, and 0 if there is none. Work that a limit, a group or an open circuit holds is left out. */
  oldest_due_ms: number;
  deliverers: { live: number; dead: number };
}

const COUNT_UP_TO = 50_000;
const SAMPLE_PAGES = 2000;

export const FUTURE = `status = 'scheduled' AND due_at > now()`;

/** Holds for the project that this parameter names, or for all if it is null. */
export const inProject = (parameter: string) => `(${parameter}::text IS NULL OR project_id = ${parameter})`;

// Each order is that of the state's own index, which keeps the planner from scanning the table.
const count = (rows: string, order: string) =>
  `(SELECT count(*) FROM (SELECT FROM work WHERE ${rows} AND ${inProject('$2')} ORDER BY ${order} LIMIT $1) AS counted)`;

const COUNTS: Record<keyof StateCounts, string> = {
  scheduled: count(FUTURE, 'due_at'),
  queued: `${count(OVERDUE, 'due_at')} + ${count(`status = 'queued'`, 'project_id, queue, origin')}`,
  blocked: count(`status = 'blocked'`, 'project_id, group_key, queue'),
  delivering: count(`status = 'delivering'`, 'project_id, id'),
};

const oldestOf = (project: string | null) => `
  SELECT greatest(0, round(${toMs(`now() - (SELECT since FROM (${oldestStartable(project)}) AS oldest)`)})) AS oldest_due_ms`;

const DELIVERERS = `
  SELECT count(*) FILTER (WHERE ${IS_LIVE}) AS live, count(*) FILTER (WHERE ${IS_REMEMBERED} AND NOT ${IS_LIVE}) AS dead
  FROM deliverer`;

const scaled = (rows: string) => `round(count(*) FILTER (WHERE ${rows}) / (SELECT share FROM sample))`;

// The same pages are drawn each time, so that a backlog that stands still does not seem to move.
const ESTIMATE = `
  WITH sample AS (
    SELECT least(1, ${SAMPLE_PAGES} * current_setting('block_size')::float8 / pg_relation_size('work')) AS share
  )
  SELECT ${scaled(FUTURE)} AS scheduled, ${scaled(`status = 'queued' OR ${OVERDUE}`)} AS queued,
    ${scaled(`status = 'blocked'`)} AS blocked, ${scaled(`status = 'delivering'`)} AS delivering
  FROM work TABLESAMPLE SYSTEM ((SELECT 100 * share FROM sample)) REPEATABLE (0) WHERE ${inProject('$1')}`;

/** Counts these states in one project or in all, at a cost that stops growing with the backlog at `countUpTo` rows a state. */
export async function countBacklog<State extends keyof StateCounts>(
  sql: Sql,
  states: State[],
  countUpTo = COUNT_UP_TO,
  projectId: string | null = null,
) {
  const columns = states.map((state) => `${COUNTS[state]} AS ${state}`);
  const backlog = (await sql.query<Pick<StateCounts, State>>(`SELECT ${columns.join()}`, [countUpTo, projectId]))[0]!;
  const large = states.filter((state) => backlog[state] >= countUpTo);
  if (large.length > 0) {
    const [estimate] = await sql.query<StateCounts>(ESTIMATE, [projectId]);
    for (const state of large) backlog[state] = Math.max(backlog[state], estimate![state]);
  }
  return { backlog, is_estimate: large.length > 0 };
}

/** The unfinished work of one project, or of all. */
export async function readBacklog(sql: Sql, projectId: string | null, countUpTo?: number) {
  const counted = await countBacklog(sql, ['scheduled', 'queued', 'blocked', 'delivering'], countUpTo, projectId);
  const [oldest] = await sql.query<{ oldest_due_ms: number }>(
    oldestOf(projectId && '$1'),
    projectId ? [projectId] : [],
  );
  return { ...counted, ...oldest! };
}

/** The state of the whole installation. */
export async function readGauges(sql: Sql, countUpTo?: number): Promise<Gauges> {
  const [deliverers] = await sql.query<Gauges['deliverers']>(DELIVERERS);
  return { ...(await readBacklog(sql, null, countUpTo)), deliverers: deliverers! };
}
