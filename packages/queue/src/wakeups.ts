import { setImmediate as endOfTurn } from 'node:timers/promises';
import { mergeWakeups, type Timer, type Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Clock } from '@sendwell/core/time';
import type { Broker } from './broker.ts';
import { QUEUES } from './names.ts';
import { isNear, timerJob } from './timers.ts';

type Due = Omit<Wakeups, 'timers'>;

/** Past these lengths wake-ups are dropped, which bounds Redis. The sweep and the deliverers' alarms cover for them. */
const MAX_DUE_JOBS = 5000;
export const MAX_TIMER_JOBS = 20_000;
const MAX_PENDING = 5000;
const TIMERS_PER_WRITE = 100;
const COUNT_EVERY_MS = 1000;

/** Tells deliverers of new work. It never blocks or fails its caller, whose commit stands either way. */
export class WakeupPublisher {
  readonly #broker: Broker;
  readonly #clock: Clock;
  #due: Due[] = [];
  #timers: Timer[] = [];
  #flushing = false;
  #room = { due: MAX_DUE_JOBS, timers: MAX_TIMER_JOBS, countedAt: performance.now() };

  constructor(broker: Broker, clock: Clock) {
    this.#broker = broker;
    this.#clock = clock;
  }

  publish({ places = [], lines = [], timers = [] }: Wakeups): void {
    if (!this.#broker.isReady) return;
    if (places.length + lines.length > 0 && this.#due.length < MAX_PENDING) this.#due.push({ places, lines });
    const now = this.#clock.now();
    for (const timer of timers) {
      if (this.#timers.length < MAX_PENDING && isNear(timer.due_at, now)) this.#timers.push(timer);
    }
    if (!this.#flushing) void this.#drain();
  }

  async #drain(): Promise<void> {
    this.#flushing = true;
    while (this.#due.length + this.#timers.length > 0) {
      await this.#flush().catch((error: unknown) => {
        this.#timers = [];
        this.#broker.report(error);
      });
    }
    this.#flushing = false;
  }

  async #flush(): Promise<void> {
    const [due, timers] = [this.#broker.queue<Due>(QUEUES.due), this.#broker.queue<Timer>(QUEUES.timers)];
    const { places, lines } = mergeWakeups(this.#due.splice(0));
    const near = this.#timers.splice(0, TIMERS_PER_WRITE).slice(0, Math.max(0, this.#room.timers));
    if (places.length + lines.length > 0 && this.#room.due-- > 0) {
      await due.add('due', { places, lines }, { removeOnComplete: true, removeOnFail: true });
    }
    if (near.length > 0) {
      this.#room.timers -= near.length;
      await timers.addBulk(near.map((timer) => timerJob(timer, this.#clock.now())));
    }
    if (performance.now() - this.#room.countedAt > COUNT_EVERY_MS) {
      const [dueJobs, timerJobs] = await Promise.all([due.count(), timers.count()]);
      this.#room = { due: MAX_DUE_JOBS - dueJobs, timers: MAX_TIMER_JOBS - timerJobs, countedAt: performance.now() };
    }
  }
}

/** One job at a time, held to the end of the turn: otherwise BullMQ's further calls to Redis go out before the claim. */
export function workDue(broker: Broker, wake: (wakeups: Due) => void): void {
  const processor = async ({ data }: { data: Due }) => {
    wake(data);
    await endOfTurn();
  };
  broker.work<Due>(QUEUES.due, processor, { concurrency: 1 });
}
