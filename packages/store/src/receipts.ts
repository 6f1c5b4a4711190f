import { conflict } from '@sendwell/core/errors';
import type { Keyring } from '@sendwell/core/keyring';
import type { Sql } from './sql.ts';

/** An idempotency key, and the input that it was used with. */
export interface Idempotency {
  owner: string;
  key_hash: string;
  fingerprint: string;
}

/** A 2xx answer. `json` is its data, already serialised. */
export interface Answer {
  status: number;
  json: string;
}

export interface Receipt extends Idempotency {
  answer: Buffer;
}

export const sealReceipt = (keyring: Keyring, idempotency: Idempotency, answer: Answer): Receipt => ({
  ...idempotency,
  answer: keyring.sealText(`${answer.status}${answer.json}`, idempotency.owner),
});

interface ReceiptRow {
  fingerprint: string;
  answer: Buffer | null;
  progress: unknown;
}

function readReceipt(keyring: Keyring, idempotency: Idempotency, row: ReceiptRow | undefined): Answer | undefined {
  if (row && row.fingerprint !== idempotency.fingerprint)
    throw conflict('This Idempotency-Key was used with other input');
  const text = row?.answer && keyring.openText(row.answer, idempotency.owner);
  return text ? { status: Number(text.slice(0, 3)), json: text.slice(3) } : undefined;
}

/** The answer first given under this key. Throws a 409 if it was given for other input. */
export async function findAnswer(sql: Sql, keyring: Keyring, idempotency: Idempotency): Promise<Answer | undefined> {
  const [row] = await sql.query<ReceiptRow>('SELECT * FROM receipt WHERE owner = $1 AND key_hash = $2', [
    idempotency.owner,
    idempotency.key_hash,
  ]);
  return readReceipt(keyring, idempotency, row);
}

export async function usedKeys(sql: Sql, owner: string, keyHashes: string[]): Promise<Set<string>> {
  const rows = await sql.query<{ key_hash: string }>(
    'SELECT key_hash FROM receipt WHERE owner = $1 AND key_hash = ANY ($2)',
    [owner, keyHashes],
  );
  return new Set(rows.map((row) => row.key_hash));
}

/** Takes the key for this transaction, after any other that holds it has ended, and gives what is stored under it. */
export async function holdReceipt(sql: Sql, keyring: Keyring, idempotency: Idempotency) {
  const [row] = await sql.query<ReceiptRow>(
    `INSERT INTO receipt (owner, key_hash, fingerprint) VALUES ($1, $2, $3)
     ON CONFLICT (owner, key_hash) DO UPDATE SET fingerprint = receipt.fingerprint RETURNING *`,
    [idempotency.owner, idempotency.key_hash, idempotency.fingerprint],
  );
  return { answer: readReceipt(keyring, idempotency, row), progress: row!.progress };
}

/** Completes a held receipt with its answer, or notes how far its call has come. */
export async function writeReceipt(
  sql: Sql,
  keyring: Keyring,
  idempotency: Idempotency,
  state: { answer?: Answer; progress?: object },
) {
  await sql.query('UPDATE receipt SET answer = $3, progress = $4 WHERE owner = $1 AND key_hash = $2', [
    idempotency.owner,
    idempotency.key_hash,
    state.answer && sealReceipt(keyring, idempotency, state.answer).answer,
    state.progress && JSON.stringify(state.progress),
  ]);
}
