// What a list asks for, and the conditions on the view `delivery` that say the same.
import { ID_PREFIX, isFinished, type Kind, type Status, STATUSES, WAITING } from '@sendwell/core/delivery/model';
import { idCeiling, idFloor } from '@sendwell/core/ids';
import { parseCarriedJson, stringifyJson } from '@sendwell/core/json';
import type { RequestFilter } from '@sendwell/core/requests/filter';
import type { RequestStatus } from '@sendwell/core/requests/objects';
import type { Parameters } from '../db/sql.ts';
import { laneOfEndpoint } from '../engine/endpoint-lane.ts';
import { IS_WAITING } from '../engine/work-sql.ts';

export const INDEXED_COLUMNS = [
  'id',
  'event_id',
  'dedupe_key',
  'parent_job_id',
  'original_request_id',
  'schedule_id',
  'user_id',
  'operation_id',
  'tenant',
  'event_type',
  'api_key_id',
  'url',
  'host',
  'queue',
  'response_status',
] as const;
export type IndexedColumn = (typeof INDEXED_COLUMNS)[number];

/** For each column, the values of which a row must have one. */
export type AnyOf = Partial<Record<IndexedColumn, (string | number)[]>>;

/** An expression over `record` whose `list_key` has a partial index for the listed kind, and the values to find. */
export type IndexedExpression = [expression: string, values: string[]];

type TimeFilter = `${'created' | 'completed'}_${'after' | 'before'}`;

export interface Listing {
  projectId: string;
  kind: Kind;
  filter?: Omit<RequestFilter, TimeFilter> & Partial<Record<TimeFilter, { at: number }>>;
  anyOf?: AnyOf;
  /** For each entry, a row must have one of the values. */
  expressions?: IndexedExpression[];
  /** For each entry, JSON documents of which a row's metadata must contain one. */
  metadata?: string[][];
  /** Whether a waiting row must, or must not, have spent an attempt. */
  retrying?: boolean;
  /** A condition that one failed attempt of each match meets. The list then also looks among the attempts. */
  failedAttempt?: string;
  /** Work that finished before this is left out. */
  cutoff?: Date;
  /** The id to go on after. */
  cursor?: string;
  /** The id to stop before. */
  until?: string;
  limit: number;
  oldestFirst?: boolean;
  /** Further conditions that name only columns of `record`. They cost less to check than those of `where`. */
  whereRecord?(parameters: Parameters): string[];
  where?(parameters: Parameters): string[];
  /** By default, those of a `Delivery`. They must include `id`. */
  columns?: string;
  /** Throws to end a list that nobody waits for any more. */
  beforeStep?(): void;
}

/** Which deliveries a list or a bulk call is about. */
export type Selection = Pick<
  Listing,
  'projectId' | 'kind' | 'filter' | 'anyOf' | 'retrying' | 'cutoff' | 'whereRecord'
>;

/** A value typed in a query string matches that text, and the number or boolean that it spells. */
function metadataDocuments([key, text]: [string, string]): string[] {
  const isScalar = /^(true|false|-?(0|[1-9]\d{0,40})(\.\d{1,40})?)$/.test(text);
  return [text, ...(isScalar ? [parseCarriedJson(text)] : [])].map((value) => stringifyJson({ [key]: value }));
}

const CAN_BE_FAILING: Status[] = [...WAITING, 'failed'];

/** A listing with its filter broken down into the parts that indexes answer. */
export function searchOf(listing: Listing) {
  const { filter = {}, cursor, until, oldestFirst } = listing;
  const [lowest, highest] = oldestFirst ? [cursor, until] : [until, cursor];
  const prefix = ID_PREFIX[listing.kind];
  const [, host, port] = /^(.*?)(:\d+)?$/.exec(filter.host ?? '')!;
  const { queue, schedule_id, dedupe_key, response_status, url, completed_after, completed_before } = filter;
  const { endpoint_id, event_id, event_type, tenant, api_key_id } = filter;
  const columns = { queue, schedule_id, dedupe_key, response_status, url, event_id, event_type, tenant, api_key_id };
  const { operation_id, user_id, original_request_id, parent_job_id } = filter;
  const ofJob = { operation_id, user_id, original_request_id, parent_job_id };
  const given = Object.entries({ ...columns, ...ofJob, host: host || undefined });
  if (endpoint_id) given.push(['queue', laneOfEndpoint(endpoint_id)]);
  const anyOf = { ...listing.anyOf };
  for (const [column, value] of given as [IndexedColumn, string | number | undefined][]) {
    if (value !== undefined) anyOf[column] = anyOf[column]?.includes(value) === false ? [] : [value];
  }
  const floors = (...times: (number | undefined)[]) =>
    times.flatMap((at) => (at === undefined ? [] : idFloor(prefix, at)));

  const isWanted = (status: Status) => {
    // Cancelled work shows no `completed_at`, so it is matched by its end only when it is asked for by name.
    const hasEnd = status === 'cancelled' ? filter.status !== undefined : isFinished(status);
    if ((completed_after || completed_before) && !hasEnd) return false;
    if (filter.failing && !CAN_BE_FAILING.includes(status)) return false;
    if (filter.failing === false && status === 'failed') return false;
    return filter.status?.includes(status === 'blocked' ? 'queued' : (status as RequestStatus)) ?? true;
  };

  return {
    ...listing,
    filter,
    prefix,
    anyOf,
    origins: port ? ['http', 'https'].map((scheme) => new URL(`${scheme}://${filter.host}`).origin) : undefined,
    metadata: [
      ...(filter.metadata?.map(metadataDocuments) ?? []),
      ...(filter.label ? [[stringifyJson({ labels: [filter.label] })]] : []),
      ...(listing.metadata ?? []),
    ],
    statuses: STATUSES.filter(isWanted),
    finishedFrom: Math.max(listing.cutoff?.getTime() ?? 0, completed_after ? completed_after.at + 1 : 0),
    /** The ids lie strictly between these two. */
    above: [prefix, lowest ?? '', ...floors(filter.created_after && filter.created_after.at + 1)].sort().at(-1)!,
    below: [idCeiling(prefix), ...(highest ? [highest] : [])]
      .concat(floors(filter.created_before?.at, completed_before?.at))
      .sort()[0]!,
  };
}

export type Search = ReturnType<typeof searchOf>;

export const metadataConditions = ({ metadata }: Search, parameters: Parameters) =>
  metadata.map(
    (documents) => `(${documents.map((each) => `metadata @> ${parameters.add(each)}::jsonb`).join(' OR ')})`,
  );

export const recordConditions = (search: Search, parameters: Parameters) => [
  `project_id = ${parameters.add(search.projectId)} AND kind = ${parameters.add(search.kind)}`,
  ...metadataConditions(search, parameters),
  ...(search.expressions ?? []).map(([expression, values]) => `${expression} = ANY (${parameters.add(values)})`),
  ...(search.whereRecord?.(parameters) ?? []),
];

/** Holds for unfinished work too. */
export function finishedCondition({ finishedFrom, filter }: Search, parameters: Parameters): string {
  const before =
    filter.completed_before && ` AND finished_at < ${parameters.add(new Date(filter.completed_before.at))}`;
  return `(finished_at >= ${parameters.add(new Date(finishedFrom))}${before ?? ''}) IS NOT FALSE`;
}

/** Work whose time has come shows as queued, even before it has been staged. */
const SHOWN_STATUS = `CASE WHEN status = 'scheduled' AND due_at <= statement_timestamp() THEN 'queued' ELSE status END`;

/** An interrupted attempt is not counted, so a waiting row that has made an attempt has had a failure. */
const IS_FAILING = `(status = 'failed' OR ${IS_WAITING} AND attempts_made > 0)`;

/** Everything that a row of `delivery` must meet. */
export function allConditions(search: Search, parameters: Parameters): string[] {
  const values = Object.entries(search.anyOf).filter(([, each]) => each !== undefined);
  return [
    ...recordConditions(search, parameters),
    ...values.map(([column, each]) => `${column} = ANY (${parameters.add(each)})`),
    ...(search.origins ? [`origin = ANY (${parameters.add(search.origins)})`] : []),
    ...(search.retrying === undefined ? [] : [`attempts_made ${search.retrying ? '>' : '='} 0`]),
    ...(search.filter.failing === undefined ? [] : [`${IS_FAILING} = ${parameters.add(search.filter.failing)}`]),
    `${SHOWN_STATUS} = ANY (${parameters.add(search.statuses)})`,
    finishedCondition(search, parameters),
    ...(search.where?.(parameters) ?? []),
  ];
}
