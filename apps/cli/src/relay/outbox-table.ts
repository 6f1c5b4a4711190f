// The relay's SQL, which runs in the user's database. It keeps no session state, so it works through any pooler.
import { MIB } from '@sendwell/core/bytes';
import { MAX_BATCH_BYTES } from '@sendwell/core/requests/input';
import { quoteTable } from '@sendwell/sdk/outbox';
import { connectionConfig } from '@sendwell/store/db/connection';
import { namedSearchPath } from '@sendwell/store/db/schema';
import { pinSettings } from '@sendwell/store/db/session-settings';
import pg from 'pg';

const BYTES_PER_BATCH = 4 * MIB;

/** A relay that is frozen, or whose machine is gone, loses the lock after this long. */
const LOCK_TIMEOUT_MS = 60_000;
const STATEMENT_TIMEOUT_MS = 30_000;

// At this level an open transaction holds no snapshot, so it does not hold back vacuum.
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED; ${pinSettings(
  { idle_in_transaction_session_timeout: LOCK_TIMEOUT_MS, statement_timeout: STATEMENT_TIMEOUT_MS },
  'transaction',
)}`;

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
  /** Makes the rest of a transaction look for the table where the URL says. */
  readonly #enterSchema: string;

  constructor(url: string, table: string) {
    this.#table = quoteTable(table);
    const path = namedSearchPath(url);
    this.#enterSchema = path ? `SELECT set_config('search_path', ${pg.escapeLiteral(path)}, true);` : '';
    this.#pool = new pg.Pool({
      ...connectionConfig(url),
      application_name: 'sendwell relay',
      // One connection holds the lock, while the other commits changes to the rows.
      max: 2,
      idleTimeoutMillis: 0,
      connectionTimeoutMillis: 10_000,
      query_timeout: STATEMENT_TIMEOUT_MS,
    });
    // A lost connection also fails the next statement on it, which is where it is handled.
    this.#pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  }

  /** An idle relay asks this all the time, so it takes one round trip and pins no settings. */
  async hasWaitingRows(): Promise<boolean> {
    const results = await this.#pool.query(
      `SET TRANSACTION ISOLATION LEVEL READ COMMITTED; ${this.#enterSchema}
       SELECT FROM ${this.#table} WHERE refused_at IS NULL ORDER BY refused_at, id LIMIT 1`,
    );
    return [results].flat().at(-1)!.rows.length > 0;
  }

  /** Runs `work` and returns true, unless another relay is at work on this table. A killed relay frees it at once. */
  whileLocked(work: () => Promise<void>): Promise<boolean> {
    return this.#transaction(async (client) => {
      const { rows } = await client.query<{ locked: boolean }>(
        `SELECT pg_try_advisory_xact_lock(hashtext('sendwell relay'), '${this.#table}'::regclass::oid::int) AS locked`,
      );
      if (rows[0]!.locked) await work();
      return rows[0]!.locked;
    });
  }

  /**
   * Gives the oldest waiting rows, having committed their `first_sent_at`. So a row without that time has surely not
   * reached Sendwell. There is no cursor, because a slow transaction can commit a lower id at any time.
   */
  async take(limit: number): Promise<OutboxRow[]> {
    const { rows } = await this.#query<OutboxRow>(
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
    if (ids.length > 0) await this.#query(`DELETE FROM ${this.#table} WHERE id = ANY ($1)`, [ids]);
  }

  async markRefused(refusals: Refusal[]): Promise<void> {
    if (refusals.length === 0) return;
    // A reason may quote the payload, and Postgres's text cannot hold a NUL.
    const reasons = refusals.map(({ code, reason }) => `${code}: ${reason}`.replaceAll('\0', '\\0'));
    await this.#query(
      `UPDATE ${this.#table} AS outbox SET refused_at = now(), refusal = given.reason
       FROM unnest($1::bigint[], $2::text[]) AS given(id, reason) WHERE outbox.id = given.id`,
      [refusals.map(({ id }) => id), reasons],
    );
  }

  /** For rows that surely did not reach Sendwell. They can then wait for any length of time. */
  async markUnsent(ids: string[]): Promise<void> {
    if (ids.length === 0) return;
    await this.#query(`UPDATE ${this.#table} SET first_sent_at = NULL WHERE id = ANY ($1)`, [ids]);
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  #query<Row extends pg.QueryResultRow>(text: string, values: unknown[]): Promise<pg.QueryResult<Row>> {
    return this.#transaction((client) => client.query<Row>(text, values));
  }

  async #transaction<Result>(work: (client: pg.PoolClient) => Promise<Result>): Promise<Result> {
    const client = await this.#pool.connect();
    let isReusable = false;
    try {
      await client.query(BEGIN + this.#enterSchema);
      const result = await work(client);
      await client.query('COMMIT');
      isReusable = true;
      return result;
    } finally {
      client.release(!isReusable);
    }
  }
}
