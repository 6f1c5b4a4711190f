import { mergeWakeups, type Wakeups } from '@sendwell/core/delivery/wakeups';

// A BullMQ job costs as much as several deliveries. After one that spoke for many, the next waits and speaks for more.
const REST_MS_PER_DELIVERY = 0.5;
const MAX_REST_MS = 25;

/** Publishes the wake-ups of accepted work. Each project rests by itself, so that a burst delays no other's. */
export class Announcer {
  readonly #publish: (wakeups: Wakeups) => void;
  readonly #resting = new Map<string, { wakeups: Wakeups[]; deliveries: number }>();

  constructor(publish: (wakeups: Wakeups) => void) {
    this.#publish = publish;
  }

  announce(projectId: string, wakeups: Wakeups, deliveries: number): void {
    const held = this.#resting.get(projectId);
    if (held) {
      held.wakeups.push(wakeups);
      held.deliveries += deliveries;
      return;
    }
    this.#publish(wakeups);
    const restMs = Math.min(Math.floor((deliveries - 1) * REST_MS_PER_DELIVERY), MAX_REST_MS);
    if (restMs <= 0 || !wakeups.places?.length) return;
    this.#resting.set(projectId, { wakeups: [], deliveries: 0 });
    setTimeout(() => this.#endRest(projectId), restMs);
  }

  #endRest(projectId: string): void {
    const { wakeups, deliveries } = this.#resting.get(projectId)!;
    this.#resting.delete(projectId);
    if (wakeups.length > 0) this.announce(projectId, mergeWakeups(wakeups), deliveries);
  }
}
