import { hostname } from 'node:os';
import { SECOND } from '@sendwell/core/time';
import { beat, HEARTBEAT_TIMEOUT_MS } from '@sendwell/store/engine/heartbeat';
import type { Sql } from '@sendwell/store/sql';
import type { Slots } from '../gate/slots.ts';
import type { Duty } from './duties.ts';

/** A longer gap between two beats means that Postgres, the network or this process was away. */
const GAP_MS = 4 * SECOND;

export class Heartbeat implements Duty {
  readonly name = 'heartbeat';
  readonly everyMs = SECOND;
  readonly #sql: Sql;
  readonly #id: string;
  readonly #slots: Slots;
  #lastBeat = -Infinity;
  #steadySince = Infinity;

  constructor(sql: Sql, id: string, slots: Slots) {
    this.#sql = sql;
    this.#id = id;
    this.#slots = slots;
  }

  get isSteady(): boolean {
    return performance.now() - this.#lastBeat < GAP_MS;
  }

  /** After an outage every heartbeat is old. Others count as dead only once they have had a whole timeout to beat again. */
  get mayRescue(): boolean {
    return this.isSteady && this.#lastBeat - this.#steadySince >= HEARTBEAT_TIMEOUT_MS;
  }

  async run(): Promise<void> {
    try {
      await beat(this.#sql, {
        id: this.#id,
        host: hostname(),
        pid: process.pid,
        slots: this.#slots.total,
        in_flight: this.#slots.used,
      });
    } catch (error) {
      this.#lastBeat = -Infinity;
      throw error;
    }
    if (!this.isSteady) this.#steadySince = performance.now();
    this.#lastBeat = performance.now();
  }
}
