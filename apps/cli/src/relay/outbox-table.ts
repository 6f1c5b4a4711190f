// The relay's SQL, which runs in the user's database. It keeps no session state, so it works through any pooler.
import { MIB } from '@sendwell/core/bytes';
import { MAX_BATCH_BYTES } from '@sendwell/core/requests/input';
import { quoteTable } from '@sendwell/sdk/outbox';
import pg from 'pg';

const BYTES_PER_BATCH = 4 * MIB;

/** A relay that is frozen, or whose machine is gone, loses the lock after this long. */
const LOCK_TIMEOUT_MS = 60_000;

export interface OutboxRow {
  id: string;
  kind: string;
  /** Null if it is too large to send. */
  payload: string | null;
  idempotency_key: string;
  /** When an earlier try began whose outcome is unknown. */
  earlier_try_at: Date | null;
  /** Whether Sendwell may have forgotten the key of that try. It keeps keys for 24 hours. */
  key_expired: boolean;
}

export interface Refusal {
  id: string;
  code: string;
  reason: string;
}

export class OutboxTable {
  readonly #pool: pg.Pool;
  readonly #table: string;

  constructor(url: string, table: string) {
    this.#table = quoteTable(table);
    this.#pool = new pg.Pool({
      connectionString: url,
      application_name: 'sendwell relay',
      // One connection holds the lock, while the other commits changes to the rows.
      max: 2,
      idleTimeoutMillis: 0,
      connectionTimeoutMillis: 10_000,
      query_timeout: 30_000,
      keepAlive: true,
    });
    // A lost connection also fails the next statement on it, which is where it is handled.
    this.#pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  }

  async hasWaitingRows(): Promise<boolean> {
    const text = `SELECT FROM ${this.#table} WHERE refused_at IS NULL ORDER BY refused_at, id LIMIT 1`;
    return (await this.#pool.query(text)).rows.length > 0;
  }

  /** Runs `work` and returns true, unless another relay is at work on this table. A killed relay frees it at once. */
  async whileLocked(work: () => Promise<void>): Promise<boolean> {
    const client = await this.#pool.connect();
    let isReusable = false;
    try {
      // At this level the open transaction holds no snapshot, so it does not hold back vacuum.
      await client.query(
        `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = ${LOCK_TIMEOUT_MS}`,
      );
      const { rows } = await client.query<{ locked: boolean }>(
        `SELECT pg_try_advisory_xact_lock(hashtext('sendwell relay'), '${this.#table}'::regclass::oid::int) AS locked`,
      );
      if (rows[0]!.locked) await work();
      await client.query('COMMIT');
      isReusable = true;
      return rows[0]!.locked;
    } finally {
      client.release(!isReusable);
    }
  }

  /**
   * Gives the oldest waiting rows, having committed their `first_sent_at`. So a row without that time has surely not
   * reached Sendwell. There is no cursor, because a slow transaction can commit a lower id at any time.
   */
  async take(limit: number): Promise<OutboxRow[]> {
    const { rows } = await this.#pool.query<OutboxRow>(
      `WITH oldest AS (
         SELECT id, octet_length(payload) AS bytes FROM ${this.#table}
         WHERE refused_at IS NULL ORDER BY refused_at, id LIMIT $1
       ), batch AS (
         SELECT array_agg(id) AS ids
         FROM (SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS bytes_before FROM oldest) AS sized
         WHERE bytes_before < $2
       ), marked AS (
         UPDATE ${this.#table} SET first_sent_at = now()
         WHERE id = ANY ((SELECT ids FROM batch)::bigint[]) AND first_sent_at IS NULL
       )
       SELECT id, kind, CASE WHEN octet_length(payload) <= $3 THEN payload END AS payload, idempotency_key,
         first_sent_at AS earlier_try_at, (first_sent_at < now() - interval '23 hours') IS TRUE AS key_expired
       FROM ${this.#table} WHERE id = ANY ((SELECT ids FROM batch)::bigint[]) ORDER BY id`,
      [limit, BYTES_PER_BATCH, MAX_BATCH_BYTES],
    );
    return rows;
  }

  async delete(ids: string[]): Promise<void> {
    if (ids.length > 0) await this.#pool.query(`DELETE FROM ${this.#table} WHERE id = ANY ($1)`, [ids]);
  }

  async markRefused(refusals: Refusal[]): Promise<void> {
    if (refusals.length === 0) return;
    // A reason may quote the payload, and Postgres's text cannot hold a NUL.
    const reasons = refusals.map(({ code, reason }) => `${code}: ${reason}`.replaceAll('\0', '\\0'));
    await this.#pool.query(
      `UPDATE ${this.#table} AS outbox SET refused_at = now(), refusal = given.reason
       FROM unnest($1::bigint[], $2::text[]) AS given(id, reason) WHERE outbox.id = given.id`,
      [refusals.map(({ id }) => id), reasons],
    );
  }

  /** For rows that surely did not reach Sendwell. They can then wait for any length of time. */
  async markUnsent(ids: string[]): Promise<void> {
    if (ids.length === 0) return;
    await this.#pool.query(`UPDATE ${this.#table} SET first_sent_at = NULL WHERE id = ANY ($1)`, [ids]);
  }

  close(): Promise<void> {
    return this.#pool.end();
  }
}
