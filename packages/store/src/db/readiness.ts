import { describeError } from '@sendwell/core/errors';
import type { Database } from './sql.ts';

/** It changes nothing, and yet a read-only database or a standby refuses it. */
const EMPTY_WRITE = 'UPDATE installation SET id = id WHERE false';
const DISK_FULL = '53100';

/** Finds out whether Postgres can store new work. */
export class Readiness {
  readonly #db: Database;
  /** Looking for free space is costly, so it is done only at first, and after a statement has found none. */
  #mayBeFull = true;
  #looking: Promise<void> | undefined;

  constructor(db: Database) {
    this.#db = db;
    db.pool.on('release', (error: unknown) => {
      if (error && describeError(error).code === DISK_FULL) this.#mayBeFull = true;
    });
  }

  /** Throws `StoreUnavailable` if Postgres is away, read-only or full. */
  async check(): Promise<void> {
    await this.#db.query(EMPTY_WRITE);
    if (this.#mayBeFull) await (this.#looking ??= this.#findSpace().finally(() => (this.#looking = undefined)));
  }

  /** Writes a megabyte and rolls it back. Vacuum cuts this table back to nothing, so it has no gaps for the write to fit into. */
  async #findSpace(): Promise<void> {
    await this.#db.transaction((sql) =>
      sql.query(`SAVEPOINT empty;
        INSERT INTO space_check SELECT gen_random_uuid(), repeat('x', 1000) FROM generate_series(1, 1000);
        ROLLBACK TO empty`),
    );
    this.#mayBeFull = false;
  }
}
