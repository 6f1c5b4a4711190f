import type { Sql } from '@sendwell/store/db/sql';

const CLOCKS = { now: 'STABLE', statement_timestamp: 'STABLE', clock_timestamp: 'VOLATILE' };
/** Sendwell's processes read the database's clock every second, and a busy one may be late. */
const FOLLOWED_WITHIN_MS = 3000;

/**
 * The clock of the rig's database. Postgres's time functions are replaced by ones that add a constant. The planner
 * inlines them, so they cost nothing, and it plans every statement again when the constant changes.
 */
export class SteppingClock {
  /** How far the database's clock is ahead of this process's. */
  offsetMs = 0;
  readonly #sql: Sql;
  readonly #steps: { from: number; until: number; ms: number }[] = [];

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** Call it before any other process uses the database. */
  async install(): Promise<void> {
    for (const name of Object.keys(CLOCKS)) await this.#sql.query(`ALTER FUNCTION ${name} RENAME TO true_${name}`);
    await this.#setOffset(0);
  }

  async step(ms: number): Promise<void> {
    const step = { from: Date.now(), until: Infinity, ms };
    this.#steps.push(step);
    await this.#setOffset(this.offsetMs + ms);
    step.until = Date.now() + FOLLOWED_WITHIN_MS;
  }

  /** Whether the clock stepped between these times, or so shortly before that a process may not have known. */
  stepped(direction: 'back' | 'forward', from: number, until: number): boolean {
    return this.#steps.some(
      (step) => step.ms < 0 === (direction === 'back') && step.from <= until && step.until >= from,
    );
  }

  async #setOffset(ms: number): Promise<void> {
    const definitions = Object.entries(CLOCKS).map(
      ([
        name,
        volatility,
      ]) => `CREATE OR REPLACE FUNCTION pg_catalog.${name}() RETURNS timestamptz LANGUAGE sql ${volatility}
        RETURN true_${name}() + interval '${ms} ms';`,
    );
    await this.#sql.query(`DO $$ BEGIN ${definitions.join('\n')} END $$`);
    this.offsetMs = ms;
  }
}
