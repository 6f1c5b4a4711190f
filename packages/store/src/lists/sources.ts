// A source is an index that holds at least all the rows of a list, in the order of their ids. A list can have several.
import { isFinished, type Status } from '@sendwell/core/delivery/model';
import { ENDPOINT_LANE } from '@sendwell/core/endpoints/lane';
import { idFloor, idTime } from '@sendwell/core/ids';
import { HOUR } from '@sendwell/core/time';
import { timersOf } from '../engine/work-sql.ts';
import type { Parameters } from '../sql.ts';
import {
  finishedCondition,
  INDEXED_COLUMNS,
  type IndexedColumn,
  type IndexedExpression,
  metadataConditions,
  type Plan,
  recordConditions,
} from './listing.ts';

export interface Source {
  /** Selects `id`, `partition` and `may_match` of the next `count` rows between the plan's `above` and `below`. */
  select(plan: Plan, count: number, parameters: Parameters): string;
  /** How many of its rows can be read in the time that one row of another source takes. */
  speed: number;
  /** Its rows come in no order, so they are of use only if there are fewer than `count`. */
  isUnordered?: boolean;
}

/** As the index `outcome_long_lived` spells it. */
export const LONG_LIVED = `finished_at - created_at > interval '1 hour'`;

const directionOf = (plan: Plan) => (plan.oldestFirst ? 'ASC' : 'DESC');
const firstById = (plan: Plan, count: number) => `ORDER BY id ${directionOf(plan)} LIMIT ${count}`;
const idRange = ({ above, below }: Plan, parameters: Parameters, id = 'id') =>
  `${id} > ${parameters.add(above)} AND ${id} < ${parameters.add(below)}`;

/** Walks an index that ends in `created_at`, once for each of the values. `rows` matches one of them as `value`. */
function byCreation(
  plan: Plan,
  count: number,
  parameters: Parameters,
  values: unknown[],
  rows: string,
  mayMatch = 'true',
) {
  const time = (id: string, otherwise: string) => {
    const at = idTime(plan.prefix, id);
    return parameters.add(at === undefined ? otherwise : new Date(at));
  };
  const direction = directionOf(plan);
  return `
    SELECT part.* FROM unnest(${parameters.add([...new Set(values)])}::text[]) AS value, LATERAL (
      SELECT id, partition, ${mayMatch} AS may_match FROM ${rows}
        AND created_at BETWEEN ${time(plan.above, '-infinity')} AND ${time(plan.below, 'infinity')}
        AND ${idRange(plan, parameters, `id || ''`)}
      ORDER BY created_at ${direction}, id ${direction} LIMIT ${count}
    ) AS part`;
}

const keyOf = (plan: Plan, parameters: Parameters) =>
  `list_key(${parameters.add(plan.projectId)}, ${parameters.add(plan.prefix)}, value)`;

/** A column of `outcome` that has an index, and the values to look up in it. */
type OutcomeKey = [column: string, values: unknown[]];

/** Those that hold all of the plan's finished rows. */
function outcomeKeys({ anyOf: { queue, host, response_status }, statuses }: Plan): OutcomeKey[] {
  const finished = statuses.filter(isFinished);
  const keys: OutcomeKey[] = [];
  if (finished.length > 0 && response_status) keys.push(['response_key', response_status]);
  // Only outcomes other than successes are indexed by host and by queue.
  if (finished.length > 0 && !finished.includes('succeeded')) {
    if (host) keys.push(['host_key', [...host, ENDPOINT_LANE]]);
    if (queue) keys.push(['queue_key', queue]);
  }
  return [...keys, ['status_key', finished]];
}

/** Apart from a few that lived long, work that finished after a time was created at most an hour before it. */
function outcomes(plan: Plan, count: number, parameters: Parameters, key: OutcomeKey): string[] {
  const finished = plan.statuses.filter(isFinished);
  if (finished.length === 0) return [];
  const { response_status } = plan.anyOf;
  const earliestId = idFloor(plan.prefix, plan.finishedFrom - HOUR);
  const part = (span: Plan, [column, values]: OutcomeKey, condition = '') => {
    if (span.above >= span.below) return [];
    const rows = `outcome WHERE ${column} = ${keyOf(plan, parameters)} ${condition}`;
    const mayMatch = [
      finishedCondition(plan, parameters),
      `status = ANY (${parameters.add(finished)})`,
      ...(response_status ? [`response_status = ANY (${parameters.add(response_status)})`] : []),
    ];
    return [byCreation(span, count, parameters, values, rows, mayMatch.join(' AND '))];
  };
  return [
    ...part({ ...plan, above: [plan.above, earliestId].sort()[1]! }, key),
    ...part({ ...plan, below: [plan.below, earliestId].sort()[0]! }, ['status_key', finished], `AND ${LONG_LIVED}`),
  ];
}

/** How many entries of an index can be counted in the time that it takes to read one row of a source. */
const COUNTS_PER_ROW = 20;

function unfinished(plan: Plan, count: number, parameters: Parameters): string[] {
  const statuses = plan.statuses.filter((status) => !isFinished(status));
  if (statuses.length === 0) return [];
  const { queue, host, response_status } = plan.anyOf;
  const mayMatch = [
    'true',
    queue && `queue = ANY (${parameters.add(queue)})`,
    host && `origin LIKE ANY (${parameters.add([...host.map((name) => `%//${name}%`), `${ENDPOINT_LANE}%`])})`,
    response_status && `response_status = ANY (${parameters.add(response_status)})`,
  ].filter(Boolean);
  const project = parameters.add(plan.projectId);
  const columns = (condition = 'true') => `id, partition, ${[...mayMatch, condition].join(' AND ')} AS may_match`;
  // Either of the optional conditions leads to the small index `work_retrying`.
  const next = (status: string, condition?: string) => `
    SELECT ${columns(condition)} FROM work WHERE status = ${status} AND project_id = ${project} AND ${idRange(plan, parameters)}
      ${plan.retrying ? 'AND attempts_made > 0' : ''} ${response_status ? 'AND response_status IS NOT NULL' : ''}
    ${firstById(plan, count)}`;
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
    `SELECT * FROM (SELECT ${columns()} ${byTime}) AS timed WHERE ${areFew} AND ${idRange(plan, parameters)}`,
    `SELECT * FROM (${next(`'scheduled'`, onWantedSide)}) AS walked WHERE NOT ${areFew}`,
  ];
}

const merged = (plan: Plan, count: number, parts: string[]) =>
  `SELECT * FROM (${parts.join(' UNION ALL ') || `SELECT '' AS id, 0 AS partition, false AS may_match WHERE false`}) AS found ${firstById(plan, count)}`;

/** Unfinished work, together with one index of the outcomes. */
const byState = (key: OutcomeKey): Source => ({
  speed: 1,
  select: (plan, count, parameters) =>
    merged(plan, count, [...unfinished(plan, count, parameters), ...outcomes(plan, count, parameters, key)]),
});

const HASHED_COLUMNS: IndexedColumn[] = ['url', 'host', 'queue', 'tenant', 'event_type'];

const hasKey = (plan: Plan, parameters: Parameters, expression: string) =>
  `list_key(project_id, id, ${expression}) = ${keyOf(plan, parameters)} AND ${expression} IS NOT NULL`;

const byColumn = (column: IndexedColumn): Source => ({
  speed: 1,
  select(plan, count, parameters) {
    const values = plan.anyOf[column]!;
    if (column === 'id') {
      const rows = `SELECT id, partition, true AS may_match FROM record WHERE id = ANY (${parameters.add(values)})`;
      return merged(plan, count, [`${rows} AND ${idRange(plan, parameters, `id || ''`)}`]);
    }
    const condition = HASHED_COLUMNS.includes(column)
      ? hasKey(plan, parameters, column)
      : `project_id = ${parameters.add(plan.projectId)} AND ${column} = value`;
    return merged(plan, count, [byCreation(plan, count, parameters, values, `record WHERE ${condition}`)]);
  },
});

const byExpression = ([expression, values]: IndexedExpression): Source => ({
  speed: 1,
  select(plan, count, parameters) {
    const rows = `record WHERE kind = '${plan.kind}' AND ${hasKey(plan, parameters, expression)}`;
    return merged(plan, count, [byCreation(plan, count, parameters, values, rows)]);
  },
});

/** All projects' records of the kind. Conditions on the record alone are checked here, with no further look-up. */
const byRecord: Source = {
  speed: 20,
  select: (plan, count, parameters) => `
    SELECT id, partition, ${recordConditions(plan, parameters).join(' AND ')} AS may_match FROM record
    WHERE ${idRange(plan, parameters)} ${firstById(plan, count)}`,
};

const byMetadata: Source = {
  speed: 10,
  isUnordered: true,
  select: (plan, count, parameters) =>
    merged(plan, count, [
      `(SELECT id, partition, true AS may_match FROM record WHERE ${metadataConditions(plan, parameters).join(' AND ')}
        AND project_id = ${parameters.add(plan.projectId)} AND ${idRange(plan, parameters, `id || ''`)} LIMIT ${count})`,
    ]),
};

/** Those that are likely to be narrowest come first. */
export function sourcesOf(plan: Plan, parameters: Parameters): Source[] {
  const columns = INDEXED_COLUMNS.filter((column) => plan.anyOf[column] && column !== 'response_status');
  const checksRecord = recordConditions(plan, parameters).length > 1;
  return [
    ...columns.map(byColumn),
    ...(plan.expressions ?? []).map(byExpression),
    ...(checksRecord ? [byRecord] : []),
    ...outcomeKeys(plan).map(byState),
    ...(plan.metadata.length > 0 ? [byMetadata] : []),
  ];
}
