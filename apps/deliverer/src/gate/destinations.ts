import type { Log } from '@sendwell/core/log';
import type { Clock } from '@sendwell/core/time';
import { type Hold, type HoldChange, syncHolds } from '@sendwell/store/engine/holds';
import type { Sql } from '@sendwell/store/sql';
import { isOutage, type Exchange } from '../execute/http/exchange.ts';
import { Destination } from './destination.ts';
import { Sightings } from './sightings.ts';

const keyOf = ({ project_id, origin }: Omit<Hold, 'held_since'>) => `${project_id} ${origin}`;

/** The destinations in use here. Their holds are shared with other deliverers through Postgres. */
export class Destinations {
  readonly #clock: Clock;
  readonly #log: Log;
  readonly #known = new Map<string, Destination>();
  readonly #sightings = new Sightings();
  #holds = new Map<string, Hold>();
  #changes = new Map<string, HoldChange>();

  constructor(clock: Clock, log: Log) {
    this.#clock = clock;
    this.#log = log;
  }

  get isEmpty(): boolean {
    return this.#known.size + this.#holds.size === 0;
  }

  get(projectId: string, origin: string): Destination {
    const key = keyOf({ project_id: projectId, origin });
    let destination = this.#known.get(key);
    if (!destination) {
      destination = new Destination(projectId, origin);
      this.#known.set(key, destination);
      const hold = this.#holds.get(key);
      // Held since before this deliverer had work for it, so a probe is due at once.
      if (hold) destination.hold(hold.held_since, 0);
    }
    return destination;
  }

  observe(destination: Destination, deliveryId: string, exchange: Exchange): void {
    const now = this.#clock.now();
    const wasHeld = destination.heldSince !== undefined;
    this.#sightings.note(destination, exchange, now);
    if (exchange.response) destination.answered(exchange.response.status);
    else if (isOutage(exchange.failure)) destination.failed(deliveryId, now);
    else if (wasHeld) destination.hold(destination.heldSince!, now);
    const isHeld = destination.heldSince !== undefined;
    if (!wasHeld && !isHeld) return;
    const change = { project_id: destination.project_id, origin: destination.origin, error: exchange.failure?.message };
    const key = keyOf(destination);
    this.#changes.set(key, { ...change, renews: wasHeld && this.#holds.has(key) });
    if (!wasHeld) this.#log.warn(change, 'A destination keeps failing, so its work is held until it answers a probe');
    if (!isHeld) this.#log.info(change, 'A held destination is back');
  }

  async sync(sql: Sql): Promise<void> {
    await this.#syncHolds(sql);
    await this.#sightings.save(sql, this.#clock.now());
  }

  async #syncHolds(sql: Sql): Promise<void> {
    const changes = this.#changes;
    this.#changes = new Map();
    try {
      this.#holds = new Map((await syncHolds(sql, [...changes.values()])).map((hold) => [keyOf(hold), hold]));
    } catch (error) {
      this.#changes = new Map([...changes, ...this.#changes]);
      throw error;
    }
    for (const [key, destination] of this.#known) {
      // What was seen here while Postgres was being asked is newer than its answer.
      if (this.#changes.has(key)) continue;
      const hold = this.#holds.get(key);
      if (destination.lanes === 0) this.#known.delete(key);
      else if (hold && destination.heldSince === undefined) destination.hold(hold.held_since, this.#clock.now());
      else if (hold) destination.heldSince = hold.held_since;
      else if (destination.heldSince !== undefined) destination.release();
    }
  }
}
