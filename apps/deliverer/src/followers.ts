import type { Timer } from '@sendwell/core/delivery/wakeups';
import type { Clock } from '@sendwell/core/time';
import type { RecordedRetry } from '@sendwell/queue/timers';

/** If the delivery has not started here by then, a limit holds it or another deliverer has it. */
const START_GRACE_MS = 250;

interface Follower {
  resolve: (retry: RecordedRetry | undefined) => void;
  giveUp: NodeJS.Timeout;
}

/** Keeps a delivery's BullMQ job open during its attempt, so that the same job backs off until the retry. */
export class Followers {
  readonly #clock: Clock;
  readonly #followers = new Map<string, Follower>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  follow({ id, due_at }: Timer): Promise<RecordedRetry | undefined> {
    this.ended(id, undefined);
    return new Promise((resolve) => {
      const wait = Math.max(0, Math.ceil(due_at - this.#clock.now())) + START_GRACE_MS;
      this.#followers.set(id, { resolve, giveUp: setTimeout(() => this.ended(id, undefined), wait).unref() });
    });
  }

  started(id: string): void {
    clearTimeout(this.#followers.get(id)?.giveUp);
  }

  /** Returns whether a job was following. */
  ended(id: string, retry: RecordedRetry | undefined): boolean {
    const follower = this.#followers.get(id);
    clearTimeout(follower?.giveUp);
    follower?.resolve(retry);
    return this.#followers.delete(id);
  }
}
