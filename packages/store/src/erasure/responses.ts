// An idempotency record holds the response of its call, which may describe what has been erased since. The record must
// stay, so that a repeat still creates nothing. So each such description is cut down to its id.
import { MIB } from '@sendwell/core/bytes';
import { parseCarriedJson, stringifyJson } from '@sendwell/core/json';
import type { Pruning } from '../db/batches.ts';
import { type IdempotencyRecord, sealIdempotencyRecord, unseal } from '../db/idempotency.ts';
import type { Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';

const RECORDS_PER_STEP = 1000;
const BYTES_PER_STEP = 2 * MIB;
const ID_FIELDS = ['id', 'messageId'];
const NAMED_ID = new RegExp(`"(?:${ID_FIELDS.join('|')})":"([a-z]+_[0-9a-z]{24})"`, 'g');

/** Gives those of some ids that are of its own sort, and that name nothing any longer. */
export type GoneFinder = (sql: Sql, projectId: string, ids: string[]) => Promise<string[]>;

/** For the ids with these prefixes. `exists` is a query that selects a row if the id `wanted` of the project $1 is in use. */
export const goneFinder =
  (prefixes: string[], exists: string): GoneFinder =>
  async (sql, projectId, ids) => {
    const own = ids.filter((id) => prefixes.some((prefix) => id.startsWith(`${prefix}_`)));
    const text = `SELECT wanted, $1::text FROM unnest($2::text[]) AS wanted WHERE (SELECT true FROM (${exists} LIMIT 1) AS found) IS NULL`;
    return own.length > 0 ? (await sql.query<{ wanted: string }>(text, [projectId, own])).map((row) => row.wanted) : [];
  };

const PAGE = `
  SELECT owner, key_hash, fingerprint, response FROM (
    SELECT *, sum(octet_length(response)) OVER (ORDER BY key_hash) - octet_length(response) AS before FROM (
      SELECT * FROM idempotency_record WHERE owner = $1 AND key_hash > $2 AND response IS NOT NULL
      ORDER BY key_hash LIMIT ${RECORDS_PER_STEP}) AS next
  ) AS sized WHERE before < ${BYTES_PER_STEP} ORDER BY key_hash`;

const REPLACE = `
  UPDATE idempotency_record SET response = given.response FROM unnest($2::text[], $3::bytea[]) AS given(key_hash, response)
  WHERE owner = $1 AND idempotency_record.key_hash = ANY (ARRAY[given.key_hash])`;

function without(value: unknown, gone: Set<unknown>): unknown {
  if (Array.isArray(value)) return value.map((item) => without(item, gone));
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const entries = Object.entries(value);
  const id = entries.find(([name, member]) => ID_FIELDS.includes(name) && gone.has(member));
  return Object.fromEntries(
    id ? [id, ['erased', true]] : entries.map(([name, member]) => [name, without(member, gone)]),
  );
}

/** Goes through all of a project's records, since nothing readable says what one holds. */
export async function* scrubResponses({ db, keyring }: Store, projectId: string, finders: GoneFinder[]): Pruning {
  for (let after = ''; ;) {
    const records = await db.query<IdempotencyRecord>(PAGE, [projectId, after]);
    if (records.length === 0) return;
    after = records.at(-1)!.key_hash;
    const opened = records.map((record) => {
      const { status, json } = unseal(keyring, projectId, record.response);
      return { record, status, json, ids: [...json.matchAll(NAMED_ID)].map((match) => match[1]!) };
    });
    const named = [...new Set(opened.flatMap(({ ids }) => ids))];
    const gone = new Set((await Promise.all(finders.map((find) => find(db, projectId, named)))).flat());
    const changed = opened.flatMap(({ record, status, json: before, ids }) => {
      if (!ids.some((id) => gone.has(id))) return [];
      const json = stringifyJson(without(parseCarriedJson(before, Infinity), gone));
      return json === before ? [] : sealIdempotencyRecord(keyring, record, { status, json });
    });
    if (changed.length > 0)
      await db.query(REPLACE, [projectId, changed.map((each) => each.key_hash), changed.map((each) => each.response)]);
    yield changed.length;
  }
}
