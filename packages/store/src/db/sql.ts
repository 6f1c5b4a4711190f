import type { PreparedStatement, Query, Sql } from '@sendwell/core/sql';
import pg from 'pg';
import { connectionConfig } from './connection.ts';
import { isDeadlock, isStatementError, metMovedRow, StoreUnavailable } from './errors.ts';
import { enterSchema, lockKey } from './schema.ts';
import { pinSettings } from './session-settings.ts';

export type { Query, Sql };

export const prepared = (name: string, text: string): PreparedStatement => ({ name, text });

/** A timestamp from Unix milliseconds, and back. Numbers cost far less to pass than dates. */
export const fromMs = (expression: string) => `to_timestamp(${expression}::float8 / 1000)`;
export const toMs = (expression: string) => `(date_part('epoch', ${expression}) * 1000)`;

/** Collects the values of a statement that is built from parts. */
export class Parameters {
  readonly values: unknown[] = [];

  /** Returns the value's placeholder. */
  add(value: unknown): string {
    return `$${this.values.push(value)}`;
  }
}

/** Queries by name, in the order in which they run. An undefined one is left out. */
export type Queries = Record<string, Query | undefined>;

/** Sends the queries without waiting in between, and gives the rows of each. `sql` must be one connection. */
export async function queryEach(sql: Sql, queries: Query[]): Promise<unknown[][]> {
  const sent = queries.map((query) => sql.query(...query));
  // The connection must not be used for anything else before all have ended. The first failure is then the cause.
  await Promise.allSettled(sent);
  return Promise.all(sent);
}

async function byName<Rows>(queries: Queries, send: (queries: Query[]) => Promise<unknown[][]>): Promise<Rows> {
  const given = Object.entries(queries).filter(([, query]) => query);
  const rows = await send(given.map(([, query]) => query!));
  return Object.fromEntries(given.map(([name], index) => [name, rows[index]])) as Rows;
}

export const queryAll = <Rows>(sql: Sql, queries: Queries) => byName<Rows>(queries, (each) => queryEach(sql, each));

// Every query has an index, and a plan that was cached while a table was empty must not go on scanning it.
// A frozen process loses its transaction, and with it its locks.
const SESSION = { enable_seqscan: 'off', idle_in_transaction_session_timeout: '3s', tcp_user_timeout: '10s' };
const STATEMENT_TIMEOUT_MS = 4000;
/** The server gives up before the client does, so that a slow statement is rolled back and not merely abandoned. */
const CLIENT_PATIENCE_MS = 1000;
const DEADLOCK_TRIES = 3;
/** A call that finds none idle waits for a new one, which on a busy host takes far longer than its statement. */
const READY_CONNECTIONS = 3;

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

class Connection implements Sql {
  /** Why the connection must not be used again. */
  failure: Error | undefined;
  readonly client: pg.PoolClient;

  constructor(client: pg.PoolClient) {
    this.client = client;
  }

  async query<Row>(statement: PreparedStatement | string, values?: unknown[]): Promise<Row[]> {
    const { name, text } = typeof statement === 'string' ? { name: undefined, text: statement } : statement;
    try {
      return (await this.client.query({ name, text, values })).rows as Row[];
    } catch (error) {
      if (isStatementError(error)) throw error;
      this.failure = error as Error;
      throw new StoreUnavailable(error);
    }
  }

  inOneWrite<Result>(send: () => Result): Result {
    const { stream } = this.client.connection;
    stream.cork();
    try {
      return send();
    } finally {
      stream.uncork();
    }
  }
}

/** A pool whose every wait is bounded. Failures to reach Postgres come out as `StoreUnavailable`. */
export class Database implements Sql {
  readonly pool: pg.Pool;
  #schema: string | null = null;

  constructor(url: string, options: { size: number; session?: string; timeoutMs?: number }) {
    const { timeoutMs = STATEMENT_TIMEOUT_MS } = options;
    this.pool = new pg.Pool({
      ...connectionConfig(url),
      max: options.size,
      min: Math.min(READY_CONNECTIONS, options.size),
      query_timeout: timeoutMs + CLIENT_PATIENCE_MS,
      idleTimeoutMillis: 60_000,
      pipeline: true,
      types,
      // oxlint-disable-next-line typescript/no-misused-promises -- the pool awaits it, though its types do not say so
      onConnect: async (client) => {
        // A lost connection also fails the next statement on it, which is where it is handled.
        client.on('error', () => {});
        this.#schema = await enterSchema(client, url);
        await client.query(pinSettings({ ...SESSION, statement_timeout: timeoutMs }) + (options.session ?? ''));
      },
    });
    this.pool.on('error', () => {});
    this.pool.on('release', (error: unknown) => {
      if (error instanceof Error && !(error instanceof pg.DatabaseError)) this.#dropIdle();
    });
  }

  /** The schema that holds the installation. It is known once a statement has run. */
  get schema(): string {
    if (this.#schema === null) throw new Error('The schema is not known before the first connection');
    return this.#schema;
  }

  /** Opens the connections that are then kept however idle they are. */
  async warmUp(): Promise<void> {
    await Promise.all(Array.from({ length: READY_CONNECTIONS }, () => this.query('SELECT FROM installation')));
  }

  query<Row>(statement: PreparedStatement | string, values?: unknown[]): Promise<Row[]> {
    return this.#withConnection((connection) => connection.query<Row>(statement, values));
  }

  /** `work` runs again if its transaction is chosen to end a deadlock. */
  transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result> {
    return this.#withConnection(async (connection) => {
      await connection.query('BEGIN');
      try {
        const result = await work(connection);
        await connection.query('COMMIT');
        return result;
      } catch (error) {
        if (!connection.failure) await connection.query('ROLLBACK');
        throw error;
      }
    });
  }

  /** One transaction in one round trip. After an error the later statements fail too, and COMMIT rolls back. */
  async commit(queries: Query[]): Promise<unknown[][]> {
    if (queries.length < 2) return queryEach(this, queries);
    const rows = await this.#withConnection((connection) =>
      connection.inOneWrite(() => queryEach(connection, [['BEGIN'], ...queries, ['COMMIT']])),
    );
    return rows.slice(1, -1);
  }

  /** `commit`, with the rows of each query under its name. */
  pipeline<Rows>(queries: Queries): Promise<Rows> {
    return byName(queries, (each) => this.commit(each));
  }

  /** Does not wait for a server that has stopped answering. */
  async close(): Promise<void> {
    await Promise.race([this.pool.end(), new Promise((resolve) => setTimeout(resolve, 1000).unref())]);
  }

  /** When one connection has gone silent, so have its idle siblings, and each would cost a time-out to find that out. */
  #dropIdle(): void {
    for (let left = this.pool.idleCount; left > 0; left--) this.pool.connect((_error, client) => client?.release(true));
  }

  async #withConnection<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    for (let tries = 1; ; tries++) {
      const client = await this.pool.connect().catch((error: unknown) => {
        throw new StoreUnavailable(error);
      });
      const connection = new Connection(client);
      try {
        return await work(connection);
      } catch (error) {
        if (!(isDeadlock(error) || metMovedRow(error)) || tries === DEADLOCK_TRIES) throw error;
      } finally {
        client.release(connection.failure);
      }
    }
  }
}

const LOCK = prepared('lock', `SELECT pg_advisory_xact_lock(${lockKey('$1')})`);

/** Holds a named lock until the transaction ends. Statements after this one see all that the last holder wrote. */
export const lockOf = (name: string): Query => [LOCK, [name]];

export async function lock(sql: Sql, name: string): Promise<void> {
  await sql.query(...lockOf(name));
}
