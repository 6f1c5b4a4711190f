// Every list and bulk change of runs selects through here, and so sees only its project's.
import type { Reserve } from '@sendwell/http/reserve';
import { Parameters, type Sql } from '@sendwell/store/db/sql';
import { flowKeysIn } from '../../store/flows.ts';
import { PAGE_BYTES } from '../../store/read.ts';
import type { RunFilter } from '../protocol/filters.ts';
import type { Run, RunRef } from '../protocol/model.ts';
import { inProject, NAME_KEY, readRuns, RUN_COLUMNS } from './runs.ts';

export interface RunSelection {
  projectId: string;
  /** Runs that ended before this are left out. */
  cutoff: Date;
  filter: RunFilter;
  inDlq?: boolean;
  /** Whether `workflowUrl` gives the start of a URL. */
  byUrlPrefix?: boolean;
  limit: number;
}

/** A run's URL is stored as it was given, so it may have no path. */
const PATH_OF_URL = `substring(url FROM '^[^/]*//[^/]*([^?#]*)')`;

/** The project's runs, through the index that leaves the fewest. */
function sourceOf({ projectId, filter }: RunSelection, parameters: Parameters): string {
  const names = filter.workflowRunIds ?? filter.workflowRunId;
  if (names) {
    const keys = parameters.add(names.map((name) => inProject(projectId, name)));
    return `SELECT * FROM workflow_run WHERE ${NAME_KEY} = ANY (${keys}) OFFSET 0`;
  }
  if (filter.state?.length !== 1 || filter.dlqIds)
    return `SELECT * FROM workflow_run WHERE project_id = ${parameters.add(projectId)}`;
  return `SELECT * FROM workflow_run WHERE project_id || ' ' || state = ${parameters.add(inProject(projectId, filter.state[0]!))}`;
}

function conditionsOf({ filter, cutoff, inDlq, byUrlPrefix }: RunSelection, parameters: Parameters): string[] {
  const anyOf = (expression: string, values: unknown[] | undefined, operator = '=') =>
    values && `${expression} ${operator} ANY (${parameters.add(values)})`;
  const created = (operator: string, at: number | undefined) =>
    at !== undefined && `created_at ${operator} ${parameters.add(new Date(at))}`;
  const hosts = filter.host?.map((host) => host.toLowerCase());
  const authority = `lower(split_part(url, '/', 3))`;
  return [
    `(finished_at >= ${parameters.add(cutoff)}) IS NOT FALSE`,
    inDlq && 'in_dlq',
    filter.cursor && `id < ${parameters.add(filter.cursor)}`,
    created('>=', filter.fromDate),
    created('<=', filter.toDate),
    created('=', filter.workflowCreatedAt),
    anyOf('id', filter.dlqIds),
    anyOf('name', filter.workflowRunId),
    anyOf('state', filter.state),
    anyOf('url', filter.url),
    anyOf('url', filter.workflowUrl, byUrlPrefix ? '^@' : '='),
    hosts && `(${anyOf(authority, hosts)} OR ${anyOf(`regexp_replace(${authority}, ':\\d+$', '')`, hosts)})`,
    anyOf(PATH_OF_URL, filter.path),
    filter.label && `labels IS NOT NULL AND labels && ${parameters.add(filter.label)}`,
    anyOf(`data ->> 'callerIp'`, filter.callerIp),
    anyOf(`data #>> '{settings,flow,key}'`, filter.flowControlKey),
    anyOf(`(data #> '{failure,status}')::int`, filter.responseStatus),
    anyOf(`data #>> '{failure,callback,state}'`, filter.failureFunctionState),
    filter.messageId &&
      `id = ANY (ARRAY(SELECT details ->> 'run' FROM record WHERE ${anyOf('record.id', filter.messageId)}))`,
  ].filter((condition) => typeof condition === 'string');
}

/** Newest first. */
export async function selectRuns<Row = Run>(sql: Sql, given: RunSelection, columns = RUN_COLUMNS): Promise<Row[]> {
  const flowControlKey = await flowKeysIn(sql, given.projectId, given.filter.flowControlKey);
  const selection = { ...given, filter: { ...given.filter, flowControlKey } };
  const parameters = new Parameters();
  return sql.query<Row>(
    `SELECT ${columns} FROM (${sourceOf(selection, parameters)}) AS run
     WHERE ${conditionsOf(selection, parameters).join(' AND ')} ORDER BY id DESC LIMIT ${parameters.add(selection.limit)}`,
    parameters.values,
  );
}

/** The first of the selected runs that fit in a page, and the id to go on after if more match. */
export async function selectPage(sql: Sql, reserve: Reserve, selection: RunSelection) {
  const columns = 'project_id, id, octet_length(data::text) AS bytes';
  const found = await selectRuns<RunRef & { bytes: number }>(
    sql,
    { ...selection, limit: selection.limit + 1 },
    columns,
  );
  let [count, bytes] = [0, 0];
  while (count < Math.min(found.length, selection.limit) && bytes < PAGE_BYTES) bytes += found[count++]!.bytes;
  await reserve(bytes);
  const runs = (await readRuns(sql, found.slice(0, count))).sort((a, b) => (a.id < b.id ? 1 : -1));
  return { runs, cursor: count < found.length ? found[count - 1]!.id : undefined };
}
