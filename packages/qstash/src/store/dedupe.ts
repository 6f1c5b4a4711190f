import type { NewDelivery } from '@sendwell/core/delivery/factory';
import { abortIfAny } from '@sendwell/store/db/optimistic';
import { prepared, type Query, type Sql } from '@sendwell/store/db/sql';
import type { Accepted } from '@sendwell/store/deliveries/accept';
import { lockDedupeKeys } from '@sendwell/store/deliveries/key-holders';
import { DEDUPE_WINDOW_MS } from '../protocol/deliveries.ts';

const HELD = `
  SELECT held.* FROM unnest($2::text[]) AS wanted, LATERAL (
    SELECT key, message_id FROM qstash_dedupe WHERE project_id = $1 AND key = wanted AND expires_at > statement_timestamp() LIMIT 1
  ) AS held`;
const READ = prepared('read-qstash-dedupe', HELD);
const CONFIRM_FREE = prepared('confirm-qstash-dedupe', abortIfAny(HELD));

// Each call clears away more expired keys than it adds, so the table needs no upkeep of its own.
const CLAIM = prepared(
  'claim-qstash-dedupe',
  `WITH pruned AS (
    DELETE FROM qstash_dedupe WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM qstash_dedupe WHERE expires_at < statement_timestamp() AND key <> ALL ($2)
      ORDER BY expires_at LIMIT 4 * cardinality($2::text[]) FOR UPDATE SKIP LOCKED))
  )
  INSERT INTO qstash_dedupe (project_id, key, message_id, expires_at)
  SELECT $1, key, message_id, statement_timestamp() + interval '${DEDUPE_WINDOW_MS} ms'
  FROM unnest($2::text[], $3::text[]) AS wanted(key, message_id)
  ON CONFLICT (project_id, key) DO UPDATE SET message_id = excluded.message_id, expires_at = excluded.expires_at`,
);

/** The keys of the messages that ask for deduplication. */
export const dedupeKeys = new WeakMap<NewDelivery, string>();

/** The `check` of one project's messages. A key belongs to an earlier message, or else to the first that asks. */
export async function dropDuplicates(sql: Sql, accepted: Accepted[]): Promise<Query[]> {
  const projectId = accepted[0]!.delivery.project_id;
  const keys = accepted.flatMap(({ delivery }) => dedupeKeys.get(delivery) ?? []);
  const rows = await sql.query<{ key: string; message_id: string }>(READ, [projectId, keys]);
  const held = new Map(rows.map((row) => [row.key, row.message_id]));
  const claimed = new Map<string, string>();
  for (const each of accepted) {
    const key = dedupeKeys.get(each.delivery);
    if (key === undefined) continue;
    each.repeats = held.get(key) ?? claimed.get(key);
    if (!each.repeats) claimed.set(key, each.delivery.id);
  }
  if (claimed.size === 0) return [];
  const values = [projectId, [...claimed.keys()]];
  return [lockDedupeKeys(projectId), [CONFIRM_FREE, values], [CLAIM, [...values, [...claimed.values()]]]];
}
