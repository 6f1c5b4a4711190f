import type { Timer } from '@sendwell/core/delivery/wakeups';
import type { Clock } from '@sendwell/core/time';
import type { RecordedRetry } from '@sendwell/queue/timers';

/** If the delivery has not started here by then, a limit holds it or another deliverer has it. */
const START_GRACE_MS = 250;

interface OpenJob {
  resolve: (retry: RecordedRetry | undefined) => void;
  giveUp: NodeJS.Timeout;
}

/** Keeps a delivery's BullMQ job open during its attempt, so that the same job backs off until the retry. */
export class TimerJobs {
  readonly #clock: Clock;
  readonly #open = new Map<string, OpenJob>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  follow({ id, due_at }: Timer): Promise<RecordedRetry | undefined> {
    this.ended(id, undefined);
    return new Promise((resolve) => {
      const wait = Math.max(0, Math.ceil(due_at - this.#clock.now())) + START_GRACE_MS;
      this.#open.set(id, { resolve, giveUp: setTimeout(() => this.ended(id, undefined), wait).unref() });
    });
  }

  started(id: string): void {
    clearTimeout(this.#open.get(id)?.giveUp);
  }

  /** Returns whether its job was open. */
  ended(id: string, retry: RecordedRetry | undefined): boolean {
    const job = this.#open.get(id);
    clearTimeout(job?.giveUp);
    job?.resolve(retry);
    return this.#open.delete(id);
  }
}
