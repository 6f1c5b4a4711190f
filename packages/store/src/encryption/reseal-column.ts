import { hash } from 'node:crypto';
import { MIB } from '@sendwell/core/bytes';
import { describeError } from '@sendwell/core/errors';
import type { Keyring } from '@sendwell/core/keyring';
import { Blobs } from '../db/blobs.ts';
import type { Sql } from '../db/sql.ts';
import type { Table } from '../db/tables.ts';

const ROWS_PER_STEP = 500;
const BYTES_PER_STEP = 4 * MIB;

interface Row {
  key: string[];
  owner: string;
  /** Null unless it is sealed under another key than the first. */
  stale: Buffer | null;
}

// Along the primary key, which a concurrent update cannot move a row in. The key id is bytes 2 to 5 of sealed data.
function selectPage({ name, owner, primaryKey }: Table, column: string, hasCursor: boolean): string {
  const key = primaryKey.map((part) => part.name).join(', ');
  const cursor = primaryKey.map((_, index) => `$${index + 2}`).join(', ');
  return `
    SELECT key, owner, stale FROM (
      SELECT *, sum(octet_length(stale)) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before FROM (
        SELECT ARRAY[${primaryKey.map((part) => `${part.name}::text`).join(', ')}] AS key, ${owner} AS owner,
          CASE WHEN encode(substring(${column} FROM 2 FOR 4), 'hex') NOT IN ($1, '') THEN ${column} END AS stale
        FROM ${name} AS t ${hasCursor ? `WHERE (${key}) > (${cursor})` : ''}
        ORDER BY ${primaryKey.map((part) => `t.${part.name}`).join(', ')} LIMIT ${ROWS_PER_STEP}
      ) AS page
    ) AS weighed WHERE coalesce(bytes_before, 0) < ${BYTES_PER_STEP}`;
}

// Only a value that is still the one we read is replaced, so a concurrent write always wins. A locked row is skipped,
// so that live traffic never waits behind a statement that itself waits.
function replaceValues({ name, primaryKey }: Table, column: string): string {
  const sameKey = primaryKey.map((part, index) => `t.${part.name} = (r.key ->> ${index})::${part.type}`).join(' AND ');
  return `
    UPDATE ${name} AS t SET ${column} = substring($2::bytea FROM r.start FOR r.length)
    FROM (
      SELECT r.* FROM json_to_recordset($1) AS r(key json, digest text, start int, length int), LATERAL (
        SELECT FROM ${name} AS t WHERE ${sameKey} AND sha256(t.${column}) = decode(r.digest, 'hex') FOR NO KEY UPDATE SKIP LOCKED
      ) AS locked
    ) AS r
    WHERE ${sameKey} RETURNING 1`;
}

/** Walks one column once. `found` values were under another key, and `resealed` of them no longer are. */
export async function resealColumn(sql: Sql, keyring: Keyring, table: Table, column: string) {
  function sealAgain({ key, owner }: Row, stale: Buffer): Buffer {
    try {
      return keyring.seal(keyring.open(stale, owner), owner);
    } catch (error) {
      throw new Error(`Cannot open ${table.name}.${column} of ${key.join(', ')}: ${describeError(error).message}`);
    }
  }

  const counts = { found: 0, resealed: 0 };
  for (let cursor: string[] = []; ;) {
    const rows = await sql.query<Row>(selectPage(table, column, cursor.length > 0), [keyring.primaryId, ...cursor]);
    if (rows.length === 0) return counts;
    cursor = rows.at(-1)!.key;
    const blobs = new Blobs();
    const changes = rows.flatMap((row) => {
      if (!row.stale) return [];
      const sealed = sealAgain(row, row.stale);
      return { key: row.key, digest: hash('sha256', row.stale), start: blobs.add(sealed), length: sealed.length };
    });
    if (changes.length === 0) continue;
    counts.found += changes.length;
    counts.resealed += (
      await sql.query(replaceValues(table, column), [JSON.stringify(changes), blobs.joined()])
    ).length;
  }
}
