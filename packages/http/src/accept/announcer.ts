import { KB } from '@sendwell/core/bytes';
import type { NewDelivery } from '@sendwell/core/delivery/factory';
import { mergeWakeups, type Wakeups } from '@sendwell/core/delivery/wakeups';

// A BullMQ job costs as much as several small deliveries. So after a large batch, the next wake-up is delayed by up to
// 25 ms, and one job then covers more requests.
const REST_MS_PER_DELIVERY = 0.5;
const REST_MS_PER_BYTE = 0.2 / KB;
const MAX_REST_MS = 25;

/** Publishes the wake-ups of accepted work. Each source rests by itself, so that a burst delays no other's. */
export class Announcer {
  readonly #publish: (wakeups: Wakeups) => void;
  readonly #resting = new Map<string, { wakeups: Wakeups[]; nextRestMs: number }>();

  constructor(publish: (wakeups: Wakeups) => void) {
    this.#publish = publish;
  }

  announce(source: string, wakeups: Wakeups, deliveries: NewDelivery[]): void {
    if (!wakeups.lanes?.length && !wakeups.groups?.length && !wakeups.timers?.length) return;
    const restMs = deliveries.reduce(
      (ms, each) => ms + REST_MS_PER_DELIVERY + each.payload.length * REST_MS_PER_BYTE,
      0,
    );
    const held = this.#resting.get(source);
    if (!held) return this.#publishAndRest(source, wakeups, restMs);
    held.wakeups.push(wakeups);
    held.nextRestMs += restMs;
  }

  #publishAndRest(source: string, wakeups: Wakeups, restMs: number): void {
    this.#publish(wakeups);
    if (restMs < 1) return;
    const held = { wakeups: [], nextRestMs: 0 };
    this.#resting.set(source, held);
    const endRest = () => {
      this.#resting.delete(source);
      if (held.wakeups.length > 0) this.#publishAndRest(source, mergeWakeups(held.wakeups), held.nextRestMs);
    };
    setTimeout(endRest, Math.min(Math.floor(restMs), MAX_REST_MS));
  }
}
