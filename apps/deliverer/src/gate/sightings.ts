import { MINUTE, SECOND } from '@sendwell/core/time';
import { pruneSightings, saveSightings, type Sighting } from '@sendwell/store/engine/sightings';
import type { Sql } from '@sendwell/store/sql';
import type { Exchange } from '../execute/http/exchange.ts';
import type { Destination } from './destination.ts';

/** A destination that goes on as before is written down this seldom. */
const SAVE_EVERY_MS = 10 * SECOND;
const SIGHTINGS_PER_SAVE = 1000;

interface Entry {
  sighting: Sighting;
  isWell: boolean;
  saveAt: number;
}

/** Keeps what attempts met, for the list of destinations. No decision rests on it, so a write that fails is not repeated. */
export class Sightings {
  readonly #entries = new WeakMap<Destination, Entry>();
  readonly #unsaved = new Set<Entry>();
  #pruneAt = 0;

  note(destination: Destination, { response, failure }: Exchange, now: number): void {
    const isWell = response !== undefined && response.status < 500;
    let entry = this.#entries.get(destination);
    if (!entry) {
      entry = { sighting: { project_id: destination.project_id, origin: destination.origin }, isWell, saveAt: 0 };
      this.#entries.set(destination, entry);
    }
    if (entry.isWell !== isWell) Object.assign(entry, { isWell, saveAt: 0 });
    if (response) Object.assign(entry.sighting, { response_status: response.status, response_at: now });
    else Object.assign(entry.sighting, { error: failure.message, error_at: now });
    this.#unsaved.add(entry);
  }

  async save(sql: Sql, now: number): Promise<void> {
    const due = [...this.#unsaved].filter((entry) => entry.saveAt <= now).slice(0, SIGHTINGS_PER_SAVE);
    const sightings = due.map((entry) => entry.sighting);
    for (const entry of due) {
      entry.saveAt = now + SAVE_EVERY_MS;
      this.#unsaved.delete(entry);
    }
    if (sightings.length > 0) await saveSightings(sql, sightings);
    if (now < this.#pruneAt) return;
    this.#pruneAt = now + MINUTE;
    await pruneSightings(sql);
  }
}
