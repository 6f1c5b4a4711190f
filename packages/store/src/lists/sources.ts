// A source is an index that holds at least all the rows of a list, in the order of their ids. A list can have several.
import { ID_PREFIX, isFinished, type Status } from '@sendwell/core/delivery/model';
import { idFloor, idTime } from '@sendwell/core/ids';
import { HOUR } from '@sendwell/core/time';
import { Parameters } from '../db/sql.ts';
import { byResponse, byStatus, type Lookup, NO_HOST } from '../engine/outcome-keys.ts';
import { timersOf } from '../engine/work-sql.ts';
import {
  finishedCondition,
  INDEXED_COLUMNS,
  type IndexedColumn,
  type IndexedExpression,
  metadataConditions,
  recordConditions,
  type Search,
} from './listing.ts';

export interface Source {
  /** Selects `id`, `partition` and `may_match` of the next `count` rows between the search's `above` and `below`. */
  select(search: Search, count: number, parameters: Parameters): string;
  /** How many of its rows can be read in the time that one row of another source takes. */
  speed: number;
  /** Its rows come in no order, so they are of use only if there are fewer than `count`. */
  isUnordered?: boolean;
}

/** As the index `outcome_long_lived` spells it. */
export const LONG_LIVED = `finished_at - created_at > interval '1 hour'`;

const directionOf = (search: Search) => (search.oldestFirst ? 'ASC' : 'DESC');
const firstById = (search: Search, count: number) => `ORDER BY id ${directionOf(search)} LIMIT ${count}`;
const idRange = ({ above, below }: Search, parameters: Parameters, id = 'id') =>
  `${id} > ${parameters.add(above)} AND ${id} < ${parameters.add(below)}`;

/**
 * Walks an index that ends in `created_at`, once for each of the values. `rows` matches one of them as `value`. It may hold
 * other kinds too. Those count as read, under the id that they would have in this kind, so that the walk stays bounded.
 */
function byCreation(
  search: Search,
  count: number,
  parameters: Parameters,
  values: unknown[],
  rows: string,
  mayMatch = 'true',
) {
  const time = (id: string, otherwise: string) => {
    const at = idTime(search.prefix, id);
    return parameters.add(at === undefined ? otherwise : new Date(at));
  };
  const direction = directionOf(search);
  const prefix = `${parameters.add(search.prefix)}::text`;
  const idInKind = `overlay(id PLACING ${prefix} FROM 1)`;
  return `
    SELECT part.* FROM unnest(${parameters.add([...new Set(values)])}::text[]) AS value, LATERAL (
      SELECT ${idInKind} AS id, partition, starts_with(id, ${prefix}) AND ${mayMatch} AS may_match FROM ${rows}
        AND created_at BETWEEN ${time(search.above, '-infinity')} AND ${time(search.below, 'infinity')}
        AND ${idRange(search, parameters, idInKind)}
      ORDER BY created_at ${direction}, id ${direction} LIMIT ${count}
    ) AS part`;
}

const keyOf = (search: Search, parameters: Parameters) =>
  `list_key(${parameters.add(search.projectId)}, ${parameters.add(search.prefix)}, value)`;

/** The ways to find all of the search's finished rows. */
function outcomeIndexes({ anyOf: { queue, host, response_status }, statuses }: Search): Lookup[][] {
  const finished = statuses.filter(isFinished);
  const ways: Lookup[][] = [];
  if (finished.length > 0 && response_status) ways.push(byResponse(response_status, finished));
  if (finished.length > 0 && !finished.includes('succeeded')) {
    if (host) ways.push([['host_key', [...host, NO_HOST]]]);
    if (queue) ways.push([['queue_key', queue]]);
  }
  return [...ways, [byStatus(finished)]];
}

/** Apart from a few that lived long, work that finished after a time was created at most an hour before it. */
function outcomeQueries(search: Search, count: number, parameters: Parameters, lookups: Lookup[]): string[] {
  const finished = search.statuses.filter(isFinished);
  if (finished.length === 0) return [];
  const { response_status } = search.anyOf;
  const earliestId = idFloor(search.prefix, search.finishedFrom - HOUR);
  const part = (span: Search, [column, values]: Lookup, condition = '') => {
    if (span.above >= span.below) return [];
    const rows = `outcome WHERE ${column} = ${keyOf(search, parameters)} ${condition}`;
    const mayMatch = [
      finishedCondition(search, parameters),
      `status = ANY (${parameters.add(finished)})`,
      ...(response_status ? [`response_status = ANY (${parameters.add(response_status)})`] : []),
    ];
    return [byCreation(span, count, parameters, values, rows, mayMatch.join(' AND '))];
  };
  return [
    ...lookups.flatMap((lookup) => part({ ...search, above: [search.above, earliestId].sort()[1]! }, lookup)),
    ...part({ ...search, below: [search.below, earliestId].sort()[0]! }, byStatus(finished), `AND ${LONG_LIVED}`),
  ];
}

/** How many entries of an index can be counted in the time that it takes to read one row of a source. */
const COUNTS_PER_ROW = 20;

function workQueries(search: Search, count: number, parameters: Parameters): string[] {
  const statuses = search.statuses.filter((status) => !isFinished(status));
  if (statuses.length === 0) return [];
  const { queue, host, response_status } = search.anyOf;
  const mayMatch = [
    'true',
    queue && `queue = ANY (${parameters.add(queue)})`,
    host && `(origin LIKE ANY (${parameters.add(host.map((name) => `%//${name}%`))}) OR origin = queue)`,
    response_status && `response_status = ANY (${parameters.add(response_status)})`,
  ].filter(Boolean);
  const project = parameters.add(search.projectId);
  const columns = (condition = 'true') => `id, partition, ${[...mayMatch, condition].join(' AND ')} AS may_match`;
  // Either of the optional conditions leads to the small index `work_retrying`.
  const next = (status: string, condition?: string) => `
    SELECT ${columns(condition)} FROM work WHERE status = ${status} AND project_id = ${project} AND ${idRange(search, parameters)}
      ${search.retrying || search.filter.failing ? 'AND attempts_made > 0' : ''} ${response_status ? 'AND response_status IS NOT NULL' : ''}
    ${firstById(search, count)}`;
  const stored = (wanted: Status[]) =>
    `SELECT part.* FROM unnest(${parameters.add(wanted)}::delivery_status[]) AS wanted, LATERAL (${next('wanted')}) AS part`;
  if (statuses.includes('queued') === statuses.includes('scheduled')) return [stored(statuses)];

  // Work that is due but has not been staged is stored as scheduled and shown as queued. If the wanted side of that
  // line has few rows, they are found by their time. Otherwise they are picked out of all the scheduled rows.
  const onWantedSide = `due_at ${statuses.includes('queued') ? '<=' : '>'} statement_timestamp()`;
  const few = count * COUNTS_PER_ROW;
  const byTime = `FROM work WHERE ${timersOf(`${project}::text`, onWantedSide)} LIMIT ${few}`;
  const areFew = `(SELECT count(*) < ${few} FROM (SELECT ${byTime}) AS counted)`;
  return [
    stored(statuses.filter((status) => status !== 'scheduled')),
    `SELECT * FROM (SELECT ${columns()} ${byTime}) AS timed WHERE ${areFew} AND ${idRange(search, parameters)}`,
    `SELECT * FROM (${next(`'scheduled'`, onWantedSide)}) AS walked WHERE NOT ${areFew}`,
  ];
}

const merged = (search: Search, count: number, parts: string[]) =>
  `SELECT * FROM (${parts.join(' UNION ALL ') || `SELECT '' AS id, 0 AS partition, false AS may_match WHERE false`}) AS found ${firstById(search, count)}`;

/** Unfinished work, together with one index of the outcomes. */
const byState = (lookups: Lookup[]): Source => ({
  speed: 1,
  select: (search, count, parameters) =>
    merged(search, count, [
      ...workQueries(search, count, parameters),
      ...outcomeQueries(search, count, parameters, lookups),
    ]),
});

const HASHED_COLUMNS: IndexedColumn[] = ['url', 'host', 'queue', 'tenant', 'event_type', 'api_key_id'];

const hasKey = (search: Search, parameters: Parameters, expression: string) =>
  `list_key(project_id, id, ${expression}) = ${keyOf(search, parameters)} AND ${expression} IS NOT NULL`;

const byColumn = (column: IndexedColumn): Source => ({
  speed: 1,
  select(search, count, parameters) {
    const values = search.anyOf[column]!;
    if (column === 'id') {
      const rows = `SELECT id, partition, true AS may_match FROM record WHERE id = ANY (${parameters.add(values)})`;
      return merged(search, count, [`${rows} AND ${idRange(search, parameters, `id || ''`)}`]);
    }
    const condition = HASHED_COLUMNS.includes(column)
      ? hasKey(search, parameters, column)
      : `project_id = ${parameters.add(search.projectId)} AND ${column} = value`;
    return merged(search, count, [byCreation(search, count, parameters, values, `record WHERE ${condition}`)]);
  },
});

const byExpression = ([expression, values]: IndexedExpression): Source => ({
  speed: 1,
  select(search, count, parameters) {
    const rows = `record WHERE kind = '${search.kind}' AND ${hasKey(search, parameters, expression)}`;
    return merged(search, count, [byCreation(search, count, parameters, values, rows)]);
  },
});

/** All projects' records of the kind. Conditions on the record alone are checked here, with no further look-up. */
const byRecord: Source = {
  speed: 20,
  select: (search, count, parameters) => `
    SELECT id, partition, ${recordConditions(search, parameters).join(' AND ')} AS may_match FROM record
    WHERE ${idRange(search, parameters)} ${firstById(search, count)}`,
};

/** All projects' deliveries of the kind that have a row in `attempt`, as every failed attempt does. */
const byAttempt: Source = {
  speed: 5,
  select: (search, count, parameters) => `
    SELECT id, partition, CASE WHEN has_failed THEN (
      SELECT project_id = ${parameters.add(search.projectId)} FROM record WHERE id = tried.id AND partition = tried.partition
    ) END AS may_match FROM (
      SELECT delivery_id AS id, max(partition) AS partition, bool_or(${search.failedAttempt}) AS has_failed FROM attempt
      WHERE ${idRange(search, parameters, 'delivery_id')} GROUP BY id ${firstById(search, count)}
    ) AS tried`,
};

const byMetadata: Source = {
  speed: 10,
  isUnordered: true,
  select: (search, count, parameters) =>
    merged(search, count, [
      `(SELECT id, partition, true AS may_match FROM record WHERE ${metadataConditions(search, parameters).join(' AND ')}
        AND project_id = ${parameters.add(search.projectId)} AND ${idRange(search, parameters, `id || ''`)} LIMIT ${count})`,
    ]),
};

/** A `list_key` tells kinds apart by their first letter, so a kind of callback may share its keys with a commoner kind. */
const sharesKeys = ({ prefix }: Search) => Object.values(ID_PREFIX).find((each) => each[0] === prefix[0]) !== prefix;

/** The sources of a search. Those that are likely to be narrowest come first. */
export function sourcesOf(search: Search): Source[] {
  const columns = INDEXED_COLUMNS.filter((column) => search.anyOf[column] && column !== 'response_status');
  // The first condition, on the project and the kind, is always there.
  const checksRecord = recordConditions(search, new Parameters()).length > 1;
  return [
    ...columns.map(byColumn),
    ...(search.expressions ?? []).map(byExpression),
    ...(search.failedAttempt ? [byAttempt] : []),
    ...(checksRecord ? [byRecord] : []),
    ...outcomeIndexes(search).map(byState),
    ...(sharesKeys(search) && !checksRecord ? [byRecord] : []),
    ...(search.metadata.length > 0 ? [byMetadata] : []),
  ];
}
