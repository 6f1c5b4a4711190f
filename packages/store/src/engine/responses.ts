import { Blobs } from '../db/blobs.ts';
import { prepared, type Sql } from '../db/sql.ts';

const SAVE = prepared(
  'save-responses',
  `UPDATE record SET kept_response = substring($2::bytea FROM r.start FOR r.length)
   FROM json_to_recordset($1) AS r(id text, start int, length int) WHERE record.id = ANY (ARRAY[r.id])`,
);

/** Call it in the transaction that wrote these deliveries' results, whose locks keep retention from moving them. */
export async function saveResponses(sql: Sql, responses: { id: string; sealed: Buffer }[]): Promise<void> {
  if (responses.length === 0) return;
  const blobs = new Blobs();
  const rows = responses.map(({ id, sealed }) => ({ id, start: blobs.add(sealed), length: sealed.length }));
  await sql.query(SAVE, [JSON.stringify(rows), blobs.joined()]);
}

/** The sealed responses of those that have one, by id. The caller has already made sure that these ids are its own. */
export async function readResponses(sql: Sql, ids: string[]): Promise<Map<string, Buffer>> {
  const rows = await sql.query<{ id: string; kept_response: Buffer }>(
    'SELECT id, kept_response FROM record WHERE id = ANY ($1) AND kept_response IS NOT NULL',
    [ids],
  );
  return new Map(rows.map((row) => [row.id, row.kept_response]));
}
