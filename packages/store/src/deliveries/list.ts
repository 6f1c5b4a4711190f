import {
  type Delivery,
  FINISHED,
  ID_PREFIX,
  isFinished,
  type Kind,
  type Status,
  STATUSES,
} from '@sendwell/core/delivery/model';
import { idCeiling, idFloor } from '@sendwell/core/ids';
import type { RequestFilter } from '@sendwell/core/requests/filter';
import type { RequestStatus, SummaryRow } from '@sendwell/core/requests/objects';
import { HOUR } from '@sendwell/core/time';
import { Parameters, type Sql } from '../sql.ts';
import { DELIVERY_COLUMNS } from './columns.ts';
import { METADATA_TEXT, withParsedMetadata } from './find.ts';
import { metadataCondition } from './metadata.ts';

export interface Listing {
  projectId: string;
  kind: Kind;
  filter?: RequestFilter;
  /** Work that finished before this is left out. */
  cutoff?: Date;
  /** The id to go on after. */
  cursor?: string;
  limit: number;
  oldestFirst?: boolean;
  /** Conditions of a front door's own. */
  where?(parameters: Parameters): string[];
  /** By default, those of a `Delivery`. They must include `id`. */
  columns?: string;
}

function filterConditions(filter: RequestFilter, prefix: string, parameters: Parameters): string[] {
  const value = (each: unknown) => parameters.add(each);
  const conditions = (['queue', 'schedule_id', 'dedupe_key', 'response_status'] as const)
    .filter((column) => filter[column] !== undefined)
    .map((column) => `${column} = ${value(filter[column])}`);
  if (filter.url) {
    const url = value(filter.url);
    // The second test is spelled so that the planner does not take it for a further, independent filter.
    conditions.push(
      `hashtextextended(url, 0) = hashtextextended(${url}, 0) AND nullif(url = ${url}, false) IS NOT NULL`,
    );
  }
  if (filter.host) {
    const [, host, port] = /^(.*?)(:\d+)?$/.exec(filter.host)!;
    conditions.push(`host = ${value(host)}`);
    const origins = ['http', 'https'].map((scheme) => new URL(`${scheme}://${filter.host}`).origin);
    if (port) conditions.push(`origin = ANY (${value(origins)})`);
  }
  if (filter.created_after) conditions.push(`id >= ${value(idFloor(prefix, filter.created_after.at + 1))}`);
  if (filter.created_before) conditions.push(`id < ${value(idFloor(prefix, filter.created_before.at))}`);
  if (filter.completed_after) conditions.push(`finished_at > ${value(new Date(filter.completed_after.at))}`);
  if (filter.completed_before) {
    const { at } = filter.completed_before;
    conditions.push(`finished_at < ${value(new Date(at))} AND id < ${value(idFloor(prefix, at))}`);
  }
  return conditions;
}

// Due but not yet promoted: a few rows among all the future ones. The lower bound tells the planner that they are few.
const OVERDUE = `status = 'scheduled' AND due_at <= statement_timestamp()
  AND due_at >= (SELECT min(due_at) FROM delivery WHERE status = 'scheduled')`;

/** The condition under which a row of this stored status shows one of the wanted statuses; undefined if it never does. */
function statusCondition(status: Status, wanted: RequestStatus[] | undefined): string | undefined {
  const plain = `status = '${status}'`;
  if (!wanted) return plain;
  if (status !== 'scheduled') return wanted.includes(status === 'blocked' ? 'queued' : status) ? plain : undefined;
  if (wanted.includes('queued')) return wanted.includes(status) ? plain : OVERDUE;
  return wanted.includes(status) ? `${plain} AND due_at > statement_timestamp()` : undefined;
}

/** As the index `delivery_long_lived` spells it. */
const LONG_LIVED = `finished_at - created_at > interval '1 hour'`;

/** Splits the ids in two, so that the page after the last match does not read all that is older. */
function idSpans({ completed_after }: RequestFilter, prefix: string, parameters: Parameters): string[] {
  if (!completed_after) return ['true'];
  const edge = parameters.add(idFloor(prefix, completed_after.at - HOUR));
  return [`id >= ${edge}`, `id < ${edge} AND ${LONG_LIVED}`];
}

/** One index range for each stored status, merged by id. The cost follows the page's size, not its depth or the table's. */
export async function listStatement(sql: Sql, listing: Listing): Promise<{ text: string; values: unknown[] }> {
  const { filter = {}, columns = DELIVERY_COLUMNS } = listing;
  const parameters = new Parameters();
  const prefix = ID_PREFIX[listing.kind];
  const [after, before] = listing.oldestFirst ? [listing.cursor, undefined] : [undefined, listing.cursor];
  const direction = listing.oldestFirst ? 'ASC' : 'DESC';
  const project = parameters.add(listing.projectId);
  // The primary key is in id order too, and the planner would walk it past every newer row of another status. Matched with
  // ANY, the project stays part of the order, which only the lists' indexes give. That of schedules does not hold it.
  const [ofProject, byProject] = filter.schedule_id
    ? [project, '']
    : [`ANY (ARRAY[${project}])`, `project_id ${direction},`];
  const conditions = [
    `project_id = ${ofProject} AND kind = ${parameters.add(listing.kind)}`,
    `id > ${parameters.add(after ?? prefix)} AND id < ${parameters.add(before ?? idCeiling(prefix))}`,
    ...filterConditions(filter, prefix, parameters),
    ...(filter.metadata?.length
      ? [await metadataCondition(sql, filter.metadata, listing.cursor ?? idCeiling(prefix), parameters)]
      : []),
    ...(listing.where?.(parameters) ?? []),
  ].join(' AND ');
  const byId = `id ${direction} LIMIT ${parameters.add(listing.limit)}`;
  const statuses =
    filter.completed_after || filter.completed_before ? FINISHED.filter((each) => each !== 'cancelled') : STATUSES;
  let cutoff: string | undefined;
  let spans: string[] | undefined;
  const ranges = statuses.flatMap((status) => {
    const condition = statusCondition(status, filter.status);
    if (!condition) return [];
    const visible =
      listing.cutoff && isFinished(status) ? `AND finished_at >= ${(cutoff ??= parameters.add(listing.cutoff))}` : '';
    // Overdue rows are found by their time and then sorted, so their order is spelled as no index spells it.
    const order = condition === OVERDUE ? `'' || ${byId}` : `${byProject} ${byId}`;
    return (spans ??= idSpans(filter, prefix, parameters)).map(
      (span) =>
        `(SELECT id FROM delivery WHERE ${condition} AND ${conditions} AND ${span} ${visible} ORDER BY ${order})`,
    );
  });
  const ids = ranges.join(' UNION ALL ') || `(SELECT id FROM delivery WHERE false AND ${conditions})`;
  const text = `SELECT ${columns} FROM delivery WHERE id = ANY (ARRAY(SELECT id FROM (${ids}) AS page ORDER BY ${byId})) ORDER BY ${byId}`;
  return { text, values: parameters.values };
}

export async function listDeliveries<Row = Delivery>(sql: Sql, listing: Listing): Promise<Row[]> {
  const { text, values } = await listStatement(sql, listing);
  return sql.query<Row>(text, values);
}

/** The rows of a list that shows metadata. */
export async function listSummaries(sql: Sql, listing: Listing): Promise<SummaryRow[]> {
  const columns = `${DELIVERY_COLUMNS}, ${METADATA_TEXT}`;
  return (await listDeliveries<Delivery & { metadata: string }>(sql, { ...listing, columns })).map(withParsedMetadata);
}

export async function hasFinishedBefore(sql: Sql, projectId: string, kind: Kind, cutoff: Date): Promise<boolean> {
  const [oldest] = await sql.query<{ at: Date | null }>(
    'SELECT min(finished_at) AS at FROM delivery WHERE project_id = $1 AND kind = $2 AND finished_at IS NOT NULL',
    [projectId, kind],
  );
  return oldest!.at !== null && oldest!.at < cutoff;
}
