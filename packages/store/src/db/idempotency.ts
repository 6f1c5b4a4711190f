import { conflict } from '@sendwell/core/errors';
import type { Keyring } from '@sendwell/core/keyring';
import type { Sql } from './sql.ts';

/** An idempotency key, and the input that it was used with. */
export interface Idempotency {
  owner: string;
  key_hash: string;
  fingerprint: string;
  /** For an item's key that is remembered for longer than a day. Its record is dated ahead by the difference. */
  days?: number;
}

/** A 2xx response. `json` is its data, already serialised. */
export interface ApiResponse {
  status: number;
  json: string;
  /** Set when it was read from an idempotency record, so this call changed nothing. */
  isRepeat?: true;
}

export interface IdempotencyRecord extends Idempotency {
  response: Buffer;
}

export const sealIdempotencyRecord = (
  keyring: Keyring,
  idempotency: Idempotency,
  response: ApiResponse,
): IdempotencyRecord => ({
  ...idempotency,
  response: keyring.sealText(`${response.status}${response.json}`, idempotency.owner),
});

interface IdempotencyRow {
  fingerprint: string;
  response: Buffer | null;
  progress: unknown;
}

export function unseal(keyring: Keyring, owner: string, sealed: Buffer): ApiResponse {
  const text = keyring.openText(sealed, owner);
  return { status: Number(text.slice(0, 3)), json: text.slice(3), isRepeat: true };
}

function responseOf(
  keyring: Keyring,
  idempotency: Idempotency,
  row: IdempotencyRow | undefined,
): ApiResponse | undefined {
  if (row && row.fingerprint !== idempotency.fingerprint)
    throw conflict('This Idempotency-Key was used with other input');
  return row?.response ? unseal(keyring, idempotency.owner, row.response) : undefined;
}

/** The response first given under this key. Throws a 409 if it was given for other input. */
export async function findResponse(
  sql: Sql,
  keyring: Keyring,
  idempotency: Idempotency,
): Promise<ApiResponse | undefined> {
  const [row] = await sql.query<IdempotencyRow>('SELECT * FROM idempotency_record WHERE owner = $1 AND key_hash = $2', [
    idempotency.owner,
    idempotency.key_hash,
  ]);
  return responseOf(keyring, idempotency, row);
}

/** The finished records among these keys, by their hash. */
export async function findRecords(sql: Sql, keyring: Keyring, owner: string, keyHashes: string[]) {
  const rows = await sql.query<IdempotencyRecord>(
    `SELECT key_hash, fingerprint, response FROM idempotency_record
     WHERE owner = $1 AND key_hash = ANY ($2) AND response IS NOT NULL`,
    [owner, keyHashes],
  );
  return new Map(
    rows.map((row) => [row.key_hash, { fingerprint: row.fingerprint, ...unseal(keyring, owner, row.response) }]),
  );
}

/** Those of these keys that have a record, finished or not. */
export async function usedKeys(sql: Sql, owner: string, keyHashes: string[]): Promise<Set<string>> {
  const rows = await sql.query<{ key_hash: string }>(
    'SELECT key_hash FROM idempotency_record WHERE owner = $1 AND key_hash = ANY ($2)',
    [owner, keyHashes],
  );
  return new Set(rows.map((row) => row.key_hash));
}

/** Takes the key for this transaction, after any other that holds it has ended, and gives what is stored under it. */
async function lockRecord(sql: Sql, keyring: Keyring, idempotency: Idempotency) {
  const [row] = await sql.query<IdempotencyRow>(
    `INSERT INTO idempotency_record (owner, key_hash, fingerprint) VALUES ($1, $2, $3)
     ON CONFLICT (owner, key_hash) DO UPDATE SET fingerprint = idempotency_record.fingerprint RETURNING *`,
    [idempotency.owner, idempotency.key_hash, idempotency.fingerprint],
  );
  return { response: responseOf(keyring, idempotency, row), progress: row!.progress };
}

/** Completes a locked record with its response, or notes how far its call has come. */
async function writeRecord(
  sql: Sql,
  keyring: Keyring,
  idempotency: Idempotency,
  state: { response?: ApiResponse; progress?: object },
) {
  await sql.query('UPDATE idempotency_record SET response = $3, progress = $4 WHERE owner = $1 AND key_hash = $2', [
    idempotency.owner,
    idempotency.key_hash,
    state.response && sealIdempotencyRecord(keyring, idempotency, state.response).response,
    state.progress && JSON.stringify(state.progress),
  ]);
}

/** What a call that needs one commit has done. */
export interface Answered {
  response: ApiResponse;
  /** What a repeat is told, if not the same. */
  repeat?: ApiResponse;
}

/** Does `work` and keeps its response under the key, in the caller's transaction. A repeat only gets that response. */
export async function answerOnce<Done extends Answered>(
  sql: Sql,
  keyring: Keyring,
  idempotency: Idempotency | undefined,
  work: () => Done | Promise<Done>,
): Promise<Done | Answered> {
  if (!idempotency) return work();
  const { response } = await lockRecord(sql, keyring, idempotency);
  if (response) return { response };
  const done = await work();
  await writeRecord(sql, keyring, idempotency, { response: done.repeat ?? done.response });
  return done;
}

/**
 * Takes one step of a call that needs several commits, and notes it under the key. The step goes on from the stored
 * progress, so repeats share the work. Once a step has given a response, later ones do nothing and get that response.
 */
export async function takeStep<State extends { progress: object; response?: ApiResponse }>(
  sql: Sql,
  keyring: Keyring,
  idempotency: Idempotency | undefined,
  known: State['progress'],
  step: (progress: State['progress']) => State | Promise<State>,
): Promise<State | { progress: State['progress']; response: ApiResponse }> {
  if (!idempotency) return step(known);
  const { response, progress } = await lockRecord(sql, keyring, idempotency);
  if (response) return { progress: known, response };
  const next = await step(progress ?? known);
  await writeRecord(sql, keyring, idempotency, next);
  return next;
}
