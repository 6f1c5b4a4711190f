import { hostname } from 'node:os';
import { SECOND } from '@sendwell/core/time';
import type { Sql } from '@sendwell/store/db/sql';
import { type Beat, beat, HEARTBEAT_TIMEOUT_MS } from '@sendwell/store/engine/heartbeat';
import type { Capacity } from '../dispatch/capacity.ts';

/** A longer gap between two beats means that Postgres, the network or this process was away. */
const GAP_MS = 4 * SECOND;

/**
 * Shows that this deliverer is alive, and knows which others are not. One is dead when its heartbeat has not changed
 * for a whole timeout by this process's monotonic clock, so a step of the database's clock kills nobody.
 */
export class Heartbeat {
  readonly #sql: Sql;
  readonly #id: string;
  readonly #capacity: Capacity;
  #lastBeatAt = -Infinity;
  #steadySince = Infinity;
  #others = new Map<string, Beat & { unchangedSince: number }>();

  /** `sql` must be a connection of its own, so that a heartbeat never waits behind a fetch. */
  constructor(sql: Sql, id: string, capacity: Capacity) {
    this.#sql = sql;
    this.#id = id;
    this.#capacity = capacity;
  }

  get #isSteady(): boolean {
    return performance.now() - this.#lastBeatAt < GAP_MS;
  }

  /** Undefined until this deliverer has itself reached Postgres for a whole timeout, since an outage silences all. */
  get dead(): Beat[] | undefined {
    const silentSince = this.#lastBeatAt - HEARTBEAT_TIMEOUT_MS;
    if (!this.#isSteady || this.#steadySince > silentSince) return undefined;
    return [...this.#others.values()].filter(({ unchangedSince }) => unchangedSince <= silentSince);
  }

  async run(): Promise<void> {
    const { total: slots, used: in_flight } = this.#capacity;
    const beats = await beat(this.#sql, { id: this.#id, host: hostname(), pid: process.pid, slots, in_flight }).catch(
      (error: unknown) => {
        this.#lastBeatAt = -Infinity;
        throw error;
      },
    );
    const now = performance.now();
    if (!this.#isSteady) this.#steadySince = now;
    this.#lastBeatAt = now;
    const known = this.#others;
    this.#others = new Map(
      beats.map((each) => [
        each.id,
        known.get(each.id)?.at === each.at ? known.get(each.id)! : { ...each, unchangedSince: now },
      ]),
    );
  }
}
