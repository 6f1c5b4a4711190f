import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '@sendwell/core/errors';
import { SECOND } from '@sendwell/core/time';
import pg from 'pg';
import { NOT_ALLOWED } from '../errors.ts';
import { CREATE_HISTORY, recordMigration } from './history.ts';
import { type Migration, splitStatements } from './scripts.ts';
import type { OnProgress } from './session.ts';

/**
 * While a migration waits for a table, every other statement on that table waits behind it. The limit is just above
 * the default deadlock_timeout, after which Postgres cancels an autovacuum that is in the way.
 */
const LOCK_TIMEOUT = '1200ms';
const MAX_PAUSE_MS = 15 * SECOND;

// SQLSTATEs: a lock time-out or a deadlock; a table, type or function that exists.
const BLOCKED = new Set(['55P03', '40P01']);
const NAME_TAKEN = new Set(['42P07', '42710', '42723']);

const SCHEMA_ADVICE = 'If others use this schema, give Sendwell its own: add ?schema=sendwell to DATABASE_URL';

const CONCURRENT = /^(?:CREATE\s+(?:UNIQUE\s+)?INDEX|DROP\s+INDEX)\s+CONCURRENTLY\b/i;
const NEW_INDEX = /^CREATE\s+(?:UNIQUE\s+)?INDEX\s+CONCURRENTLY\s+(?:IF\s+NOT\s+EXISTS\s+)?("[^"]+"|\w+)\s+ON\b/i;

/** Applies migrations on a session that holds the migration lock. */
export class Migrator {
  readonly #client: pg.Client;
  readonly #onProgress: OnProgress;
  readonly #isNewInstallation: boolean;
  #current = '';

  constructor(client: pg.Client, onProgress: OnProgress, isNewInstallation: boolean) {
    this.#client = client;
    this.#onProgress = onProgress;
    this.#isNewInstallation = isNewInstallation;
    client.on('notice', ({ routine, message }) => {
      // Only what a script raises itself. The server's own notices are of the kind "does not exist, skipping".
      if (routine === 'exec_stmt_raise') onProgress(`${this.#current}: ${message}`);
    });
  }

  /** Ordinary migrations that follow each other share one transaction. */
  async apply(pending: Migration[]): Promise<void> {
    const rest = [...pending];
    while (rest[0]) {
      const { name, inTransaction } = rest[0];
      const end = rest.findIndex((migration) => !migration.inTransaction);
      this.#current = name;
      try {
        if (inTransaction) await this.#applyTogether(rest.splice(0, end === -1 ? rest.length : end));
        else await this.#applyStatements(rest.shift()!);
      } catch (error) {
        throw this.#explain(error, inTransaction);
      }
    }
  }

  #applyTogether(migrations: Migration[]): Promise<void> {
    return this.#givingWay(async () => {
      await this.#client.query(`BEGIN; SET LOCAL lock_timeout = '${LOCK_TIMEOUT}'; ${CREATE_HISTORY}`);
      for (const migration of migrations) {
        this.#announce(migration);
        await this.#client.query(migration.script);
        await recordMigration(this.#client, migration);
      }
      await this.#client.query('COMMIT');
    });
  }

  async #applyStatements(migration: Migration): Promise<void> {
    this.#announce(migration);
    for (const statement of splitStatements(migration.script)) await this.#runStatement(statement);
    await this.#client.query(CREATE_HISTORY);
    await recordMigration(this.#client, migration);
  }

  /** A query with a column named `statement` has each of its rows run, such as an index build for each partition. */
  async #runStatement(statement: string): Promise<void> {
    const generated = await this.#givingWay(async () => {
      // A concurrent build blocks no writer while it waits, and giving way would throw its work away.
      await this.#client.query(`SET lock_timeout = '${CONCURRENT.test(statement) ? 0 : LOCK_TIMEOUT}'`);
      const index = NEW_INDEX.exec(statement)?.[1];
      if (index) await this.#dropIfInvalid(index);
      return (await this.#client.query<{ statement?: string }>(statement)).rows;
    });
    for (const row of generated) if (row.statement) await this.#runStatement(row.statement.trim());
  }

  /** An interrupted build leaves an invalid index, which IF NOT EXISTS would take for a finished one. */
  async #dropIfInvalid(index: string): Promise<void> {
    const { rowCount } = await this.#client.query(
      'SELECT FROM pg_index WHERE indexrelid = to_regclass($1) AND NOT indisvalid',
      [index],
    );
    if (!rowCount) return;
    this.#onProgress(`${this.#current}: rebuilding the index ${index}, which an earlier try left unfinished`);
    await this.#client.query(`DROP INDEX CONCURRENTLY ${index}`);
  }

  /** Undoes `work` when it has waited too long for a table, and tries it again after a pause. */
  async #givingWay<Result>(work: () => Promise<Result>): Promise<Result> {
    for (let pauseMs = SECOND; ; pauseMs = Math.min(pauseMs * 2, MAX_PAUSE_MS)) {
      try {
        return await work();
      } catch (error) {
        if (!BLOCKED.has(describeError(error).code ?? '')) throw error;
        await this.#client.query('ROLLBACK');
        this.#onProgress(
          `${this.#current}: another session, such as a backup, is using a table. Trying again in ${pauseMs / SECOND} s`,
        );
        await sleep(pauseMs);
      }
    }
  }

  #announce({ name }: Migration): void {
    this.#current = name;
    this.#onProgress(`Applying ${name}`);
  }

  #adviceFor(error: unknown): string {
    if (!(error instanceof pg.DatabaseError)) return '';
    const [role, database] = [this.#client.user, this.#client.database].map((name) => pg.escapeIdentifier(name ?? ''));
    // The routine is the same in every language that the server may speak.
    if (error.code === NOT_ALLOWED && error.routine === 'InitTempTableNamespace')
      return `. Have an administrator run: GRANT TEMPORARY ON DATABASE ${database} TO ${role}`;
    const ifShared = this.#isNewInstallation ? `. ${SCHEMA_ADVICE}` : '';
    if (error.code === NOT_ALLOWED)
      return `. The role ${role} needs the right CREATE on the schema, and must own Sendwell's tables in it${ifShared}`;
    return NAME_TAKEN.has(error.code ?? '') ? ifShared : '';
  }

  #explain(error: unknown, wasInTransaction: boolean): Error {
    const outcome = wasInTransaction ? 'failed and was rolled back' : 'failed, and will run again at the next start';
    const reason = describeError(error).message + this.#adviceFor(error);
    return new Error(`Migration ${this.#current} ${outcome}: ${reason}`, { cause: error });
  }
}
