// The holder of a dedupe key is the live delivery that has it.
import { type NewDelivery, OPTIONS } from '@sendwell/core/delivery/factory';
import { type Delivery, ID_PREFIX } from '@sendwell/core/delivery/model';
import { abortIfAny } from '../db/optimistic.ts';
import { lockOf, prepared, type Query, type Sql } from '../db/sql.ts';
import { DELIVERY_COLUMNS } from './columns.ts';
import { lockInOrder } from './lock.ts';

/** Whoever makes a dedupe key live takes this first. */
export const lockDedupeKeys = (projectId: string) => lockOf(`dedupe ${projectId}`);

const WANTED = 'unnest($2::text[], $3::text[]) WITH ORDINALITY AS wanted(prefix, key, number)';
const HOLDER = `
  SELECT id, partition FROM work WHERE project_id = $1 AND dedupe_key = wanted.key AND left(id, 3) = wanted.prefix
    AND cancel_reason IS NULL LIMIT 1`;
const OF_HOLDER = 'id = holder.id AND partition = holder.partition';

/** All that an upsert takes from the holder. A hot key's upserts seldom change it, so they do not undo one another. */
const KEPT = `md5(ROW(id, url, path, method, queue, details, ${OPTIONS.join(', ')})::text)`;

const READ = prepared(
  'read-key-holders',
  `SELECT found.* FROM ${WANTED}, LATERAL (${HOLDER}) AS holder,
     LATERAL (SELECT ${DELIVERY_COLUMNS}, ${KEPT} AS kept FROM delivery WHERE ${OF_HOLDER} LIMIT 1) AS found`,
);

// The lock waits for a result that is being written, so a row that has just finished or been cancelled is no holder.
const LOCK = prepared(
  'lock-key-holders',
  `SELECT count(*) FROM (${lockInOrder(`SELECT holder.id FROM ${WANTED}, LATERAL (${HOLDER}) AS holder`)}) AS w`,
);

const CONFIRM = prepared(
  'confirm-key-holders',
  abortIfAny(`SELECT FROM ${WANTED} WHERE ($4::text[])[number] IS DISTINCT FROM (
    SELECT (SELECT ${KEPT} FROM record WHERE ${OF_HOLDER} LIMIT 1) FROM (${HOLDER}) AS holder)`),
);

export interface Holder extends Delivery {
  kept: string;
}

export const dedupeId = (row: Pick<Delivery | NewDelivery, 'project_id' | 'kind' | 'dedupe_key'>) =>
  `${row.project_id} ${row.kind} ${row.dedupe_key}`;

/** `keyed` are deliveries of one project, here and below. */
const valuesOf = (keyed: NewDelivery[]) => [
  keyed[0]!.project_id,
  keyed.map((each) => ID_PREFIX[each.kind]),
  keyed.map((each) => each.dedupe_key),
];

/** By their `dedupeId`. */
export async function readHolders(sql: Sql, keyed: NewDelivery[]): Promise<Map<string, Holder>> {
  const rows = keyed.length > 0 ? await sql.query<Holder>(READ, valuesOf(keyed)) : [];
  return new Map(rows.map((row) => [dedupeId(row), row]));
}

export const lockHolders = (keyed: NewDelivery[]): Query[] =>
  keyed.length > 0 ? [lockDedupeKeys(keyed[0]!.project_id), [LOCK, valuesOf(keyed)]] : [];

/** Locks the holders, and aborts the commit unless they are those that were read. */
export function confirmHolders(keyed: NewDelivery[], holders: Map<string, Holder>): Query[] {
  if (keyed.length === 0) return [];
  const kept = keyed.map((each) => holders.get(dedupeId(each))?.kept);
  return [...lockHolders(keyed), [CONFIRM, [...valuesOf(keyed), kept]]];
}
