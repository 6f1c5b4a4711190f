import type { Kind } from '@sendwell/core/delivery/model';
import type { Erased } from '@sendwell/core/delivery/policy';
import { groupOf, mergeWakeups, type Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';
import { isAt, lockInOrder } from '../deliveries/lock.ts';
import { eraseLater } from './pending.ts';

// A result that finds its row gone is dropped, and so makes no callback.
const DELETE_WORK = `
  DELETE FROM work WHERE ${isAt(`ARRAY(SELECT location FROM (${lockInOrder('SELECT unnest($2::text[])')}) AS w)`)}
  RETURNING project_id, queue, group_key`;

const DELETE_RECORDS = `
  WITH records AS (
    DELETE FROM record WHERE id = ANY ($2) AND project_id || '' = $1
    RETURNING id, partition, project_id, kind, endpoint_of(queue) AS endpoint_id, event_id, details
  ), outcomes AS (
    DELETE FROM outcome USING records WHERE outcome.id = ANY (ARRAY[records.id]) AND outcome.partition = records.partition
  ), attempts AS (
    DELETE FROM attempt USING records WHERE delivery_id = ANY (ARRAY[records.id]) AND attempt.partition = records.partition
  ) SELECT * FROM records`;

const REPLAYS_AND_CALLBACKS = `
  SELECT id FROM record WHERE replayed_from = ANY ($1)
  UNION
  SELECT callback.id FROM json_to_recordset($2) AS wanted(kind delivery_kind, metadata jsonb), LATERAL (
    SELECT id, kind FROM record WHERE metadata @> wanted.metadata OFFSET 0
  ) AS callback WHERE callback.kind = wanted.kind`;

export interface ErasedDeliveries {
  rows: Erased[];
  wakeups: Wakeups;
}

/** Deletes deliveries of one kind with their attempts, replays and callbacks, however far they have come. Call it in a transaction. */
export async function eraseDeliveries(
  sql: Sql,
  { policyFor }: Store,
  projectId: string,
  kind: Kind,
  given: string[],
): Promise<ErasedDeliveries> {
  const lock = policyFor({ kind, endpoint_id: null }).eraseLock?.(projectId);
  if (lock) await sql.query(...lock);
  const [rows, wakeups]: [Erased[], Wakeups[]] = [[], []];
  for (let ids = given; ids.length > 0;) {
    const ended = await sql.query<Record<'project_id' | 'queue', string> & { group_key: string | null }>(DELETE_WORK, [
      projectId,
      ids,
    ]);
    wakeups.push({ groups: ended.flatMap((row) => (row.group_key === null ? [] : groupOf(row, row.group_key))) });
    const erased = await sql.query<Erased>(DELETE_RECORDS, [projectId, ids]);
    rows.push(...erased);
    const callbacks = erased.flatMap((row) => {
      const rule = row.details ? policyFor(row).callbacks : undefined;
      return rule ? { kind: rule.kind, metadata: { [rule.key]: row.id } } : [];
    });
    const values = [erased.map(({ id }) => id), JSON.stringify(callbacks)];
    ids = (await sql.query<{ id: string }>(REPLAYS_AND_CALLBACKS, values)).map(({ id }) => id);
  }
  for (const policy of new Set(rows.map(policyFor)))
    wakeups.push(
      (await policy.afterErase?.(
        sql,
        rows.filter((row) => policyFor(row) === policy),
      )) ?? {},
    );
  if (rows.length > 0) await eraseLater(sql, projectId);
  return { rows, wakeups: mergeWakeups(wakeups) };
}
