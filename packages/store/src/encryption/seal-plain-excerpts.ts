import type { Keyring } from '@sendwell/core/keyring';
import type { Database } from '../db/sql.ts';
import { type Excerpts, sealExcerpts } from '../engine/excerpts.ts';

const ROWS_PER_STEP = 1000;

type Row = Excerpts & { delivery_id: string; sequence: number };

const NEXT = `
  SELECT * FROM plain_excerpt WHERE (delivery_id, sequence) > ($1, $2) ORDER BY delivery_id, sequence LIMIT ${ROWS_PER_STEP}`;

// Processes that start together do the same steps, and only the one that deletes a row writes it.
const SEAL = `
  WITH taken AS (
    DELETE FROM plain_excerpt plain
    USING json_to_recordset($1) AS sealed(delivery_id text, sequence int, excerpt bytea, location bytea)
    WHERE plain.delivery_id = ANY (ARRAY[sealed.delivery_id]) AND plain.sequence = sealed.sequence RETURNING sealed.*
  )
  UPDATE attempt SET excerpt = taken.excerpt, location = taken.location FROM taken
  WHERE attempt.delivery_id = ANY (ARRAY[taken.delivery_id]) AND attempt.sequence = taken.sequence`;

/** Finishes the upgrade from 0.2.0, whose migration had no key. It may be interrupted and run again. */
export async function sealPlainExcerpts(db: Database, keyring: Keyring, onStart: () => void): Promise<void> {
  for (let last: Row | undefined; ;) {
    const rows = await db.query<Row>(NEXT, [last?.delivery_id ?? '', last?.sequence ?? 0]);
    if (rows.length === 0) return;
    if (!last) onStart();
    await db.query(SEAL, [
      JSON.stringify(rows.map((row) => ({ ...row, ...sealExcerpts(keyring, row.delivery_id, row) }))),
    ]);
    last = rows.at(-1);
  }
}
