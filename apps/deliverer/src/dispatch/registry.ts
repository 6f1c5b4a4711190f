import { MINUTE } from '@sendwell/core/time';

const KEPT_IDLE_MS = MINUTE;
/** Past this many, those that have been idle longest go early. A tenth go at once, because each pass starts at the front. */
export const MAX_IDLE = 5000;

/** Keeps each value while it is in use, and for a minute afterwards, so that what it has learned outlasts a short pause. */
export class Registry<Value> {
  readonly #entries = new Map<string, { value: Value; users: number }>();
  /** Since when each unused key has been idle, oldest first. */
  readonly #idleSince = new Map<string, number>();
  #nextCleanUpAt = 0;

  find(key: string): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  acquire(key: string, create: () => Value): Value {
    let entry = this.#entries.get(key);
    if (!entry) this.#entries.set(key, (entry = { value: create(), users: 0 }));
    if (entry.users++ === 0) this.#idleSince.delete(key);
    return entry.value;
  }

  release(key: string, now: number): void {
    if (--this.#entries.get(key)!.users === 0) this.#idleSince.set(key, now);
    if (now < this.#nextCleanUpAt && this.#idleSince.size <= MAX_IDLE) return;
    this.#nextCleanUpAt = now + KEPT_IDLE_MS / 10;
    for (const [idleKey, since] of this.#idleSince) {
      if (now - since < KEPT_IDLE_MS && this.#idleSince.size <= MAX_IDLE * 0.9) break;
      this.#idleSince.delete(idleKey);
      this.#entries.delete(idleKey);
    }
  }
}
