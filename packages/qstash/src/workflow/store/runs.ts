import { readReserved, type Reserve } from '@sendwell/http/reserve';
import { abortIfAny } from '@sendwell/store/db/optimistic';
import { fromMs, prepared, type Query, type Sql, toMs } from '@sendwell/store/db/sql';
import type { Run, RunRef } from '../protocol/model.ts';

export const RUN_COLUMNS = `project_id, id, name, url, state, in_dlq, labels, data,
  round(${toMs('created_at')}) AS created_at, round(${toMs('finished_at')}) AS finished_at`;

/** The form in which indexes hold a value together with its project. A project's id has no space. */
export const inProject = (projectId: string, value: string) => `${projectId} ${value}`;
export const NAME_KEY = `(project_id || ' ' || name)`;

/** `version` changes with every write of the row. */
export type StoredRun = Run & { version: string };

const byId = (columns: string) =>
  `SELECT ${columns} FROM workflow_run WHERE project_id = wanted.project AND id = wanted.run_id LIMIT 1`;
const byName = (columns: string) =>
  `SELECT ${columns} FROM workflow_run WHERE ${NAME_KEY} = wanted.key COLLATE "C" ORDER BY workflow_run.created_at DESC LIMIT 1`;
const STORED = `${RUN_COLUMNS}, xmin::text AS version`;

const READ_BY_ID = prepared(
  'read-runs',
  `SELECT run.* FROM unnest($1::text[], $2::text[]) AS wanted(project, run_id), LATERAL (${byId(STORED)}) AS run`,
);

export const readRuns = (sql: Sql, refs: RunRef[]) =>
  sql.query<StoredRun>(READ_BY_ID, [refs.map((ref) => ref.project_id), refs.map((ref) => ref.id)]);

const READ_BY_NAME = prepared(
  'read-runs-by-name',
  `SELECT run.* FROM unnest($1::text[]) AS wanted(key), LATERAL (${byName(STORED)}) AS run`,
);

/** The latest run of each name. Only that one can be running. */
export const readRunsByName = (sql: Sql, projectId: string, names: string[]) =>
  sql.query<StoredRun>(READ_BY_NAME, [names.map((name) => inProject(projectId, name))]);

const CONFIRM = prepared(
  'confirm-runs',
  abortIfAny(`
    SELECT FROM json_to_recordset($1) AS wanted(project text, run_id text, version text)
    WHERE version IS DISTINCT FROM (${byId('xmin::text')})
    UNION ALL
    SELECT FROM json_to_recordset($2) AS wanted(key text, run_id text) WHERE run_id IS DISTINCT FROM (${byName('id')})`),
);

/** What a writer has read: runs, and for each name in the form of `inProject`, its latest run if it had one. */
export interface Seen {
  runs: { project: string; run_id: string; version: string }[];
  names: { key: string; run_id: string | undefined }[];
}

/** Aborts the commit if any of that has changed. */
export const confirmRuns = ({ runs, names }: Seen): Query => [CONFIRM, [JSON.stringify(runs), JSON.stringify(names)]];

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

export const writeRuns = (runs: Run[]): Query => [
  WRITE,
  [JSON.stringify(runs.map((run) => ({ ...run, waits: waitsOf(run) })))],
];
