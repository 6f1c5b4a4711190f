import { readReserved, type Reserve } from '@sendwell/http/reserve';
import { fromMs, prepared, type Sql, toMs } from '@sendwell/store/db/sql';
import type { Run, RunRef } from '../protocol/model.ts';

export const RUN_COLUMNS = `project_id, id, name, url, state, in_dlq, labels, data,
  round(${toMs('created_at')}) AS created_at, round(${toMs('finished_at')}) AS finished_at`;

/** The form in which indexes hold a value together with its project. A project's id has no space. */
export const inProject = (projectId: string, value: string) => `${projectId} ${value}`;
export const NAME_KEY = `(project_id || ' ' || name)`;

const READ_BY_ID = prepared(
  'read-runs',
  `SELECT run.* FROM unnest($1::text[], $2::text[]) AS wanted(project, run_id), LATERAL (
    SELECT ${RUN_COLUMNS} FROM workflow_run WHERE project_id = wanted.project AND id = wanted.run_id LIMIT 1
  ) AS run`,
);

export const readRuns = (sql: Sql, refs: RunRef[]) =>
  sql.query<Run>(READ_BY_ID, [refs.map((ref) => ref.project_id), refs.map((ref) => ref.id)]);

const READ_BY_NAME = prepared(
  'read-runs-by-name',
  `SELECT run.* FROM unnest($1::text[]) AS wanted(key), LATERAL (
    SELECT ${RUN_COLUMNS} FROM workflow_run WHERE ${NAME_KEY} = wanted.key COLLATE "C" ORDER BY workflow_run.created_at DESC LIMIT 1
  ) AS run`,
);

/** The latest run of each name. Only that one can be running. */
export const readRunsByName = (sql: Sql, projectId: string, names: string[]) =>
  sql.query<Run>(READ_BY_NAME, [names.map((name) => inProject(projectId, name))]);

const WAITING_FOR = `
  SELECT id, cardinality(array_positions(waits, $1)) AS waits FROM workflow_run
  WHERE waits IS NOT NULL AND waits @> ARRAY[$1] ORDER BY id`;

const WAITER_BYTES = 20;

/** The runs that wait for an event, oldest first, each with the number of its steps that do. */
export const runsWaitingFor = (sql: Sql, reserve: Reserve, projectId: string, eventId: string) =>
  readReserved(
    reserve,
    () => sql.query<{ id: string; waits: number }>(WAITING_FOR, [inProject(projectId, eventId)]),
    (runs) => runs.length * WAITER_BYTES,
  );

const WRITE = prepared(
  'write-runs',
  `INSERT INTO workflow_run (project_id, id, name, url, state, in_dlq, labels, waits, data, created_at, finished_at)
   SELECT project_id, id, name, url, state, in_dlq, labels, waits, data, ${fromMs('created_at')}, ${fromMs('finished_at')}
   FROM json_to_recordset($1) AS run(
     project_id text, id text, name text, url text, state text, in_dlq boolean, labels text[], waits text[], data jsonb,
     created_at float8, finished_at float8)
   ON CONFLICT (project_id, id) DO UPDATE SET state = excluded.state, in_dlq = excluded.in_dlq, waits = excluded.waits,
     data = excluded.data, finished_at = excluded.finished_at`,
);

function waitsOf({ project_id, state, data }: Run): string[] | null {
  const events = Object.values(data.tasks).flatMap(({ event }) => (event && !event.isWebhook ? event.id : []));
  return state === 'running' && events.length > 0 ? events.map((id) => inProject(project_id, id)) : null;
}

export const writeRuns = (sql: Sql, runs: Run[]) =>
  sql.query(WRITE, [JSON.stringify(runs.map((run) => ({ ...run, waits: waitsOf(run) })))]);
