import { setImmediate as endOfTurn } from 'node:timers/promises';
import { mergeWakeups, type Timer, type Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Clock } from '@sendwell/core/time';
import type { Broker } from './broker.ts';
import { QUEUES } from './names.ts';
import { TimerThinner } from './timer-thinner.ts';
import { isNear, timerJob } from './timers.ts';

type Due = Omit<Wakeups, 'timers'>;

/** Past these lengths wake-ups are dropped, which bounds Redis. The sweep and the stager cover for them. */
const MAX_DUE_JOBS = 5000;
export const MAX_TIMER_JOBS = 20_000;
const MAX_PENDING = 5000;
const WAKEUPS_PER_JOB = 1000;
const TIMERS_PER_WRITE = 100;
const COUNT_EVERY_MS = 1000;

/** Tells deliverers of new work. It never blocks or fails its caller, whose commit stands either way. */
export class WakeupPublisher {
  readonly #broker: Broker;
  readonly #clock: Clock;
  readonly #thinner = new TimerThinner();
  #due: Due[] = [];
  #timers: Timer[] = [];
  #flushing: Promise<void> | undefined;
  #room = { due: MAX_DUE_JOBS, timers: MAX_TIMER_JOBS, countedAt: performance.now() };

  constructor(broker: Broker, clock: Clock) {
    this.#broker = broker;
    this.#clock = clock;
  }

  publish({ lanes = [], groups = [], timers = [] }: Wakeups): void {
    if (!this.#broker.isReady) return;
    if (lanes.length + groups.length > 0 && this.#due.length < MAX_PENDING) this.#due.push({ lanes, groups });
    const now = this.#clock.now();
    for (const timer of timers) {
      if (this.#timers.length < MAX_PENDING && isNear(timer.due_at, now) && this.#thinner.needsJob(timer, now))
        this.#timers.push(timer);
    }
    if (this.#due.length + this.#timers.length > 0) this.#flushing ??= this.#drain();
  }

  async flushed(): Promise<void> {
    await this.#flushing;
  }

  async #drain(): Promise<void> {
    while (this.#due.length + this.#timers.length > 0) {
      await this.#flush().catch((error: unknown) => {
        this.#timers = [];
        this.#broker.report(error);
      });
    }
    this.#flushing = undefined;
  }

  async #flush(): Promise<void> {
    const [due, timers] = [this.#broker.queue<Due>(QUEUES.due), this.#broker.queue<Timer>(QUEUES.timers)];
    const { lanes, groups } = mergeWakeups(this.#due.splice(0));
    const near = this.#timers.splice(0, TIMERS_PER_WRITE).slice(0, Math.max(0, this.#room.timers));
    for (let from = 0; from < Math.max(lanes.length, groups.length) && this.#room.due-- > 0; from += WAKEUPS_PER_JOB) {
      const data = {
        lanes: lanes.slice(from, from + WAKEUPS_PER_JOB),
        groups: groups.slice(from, from + WAKEUPS_PER_JOB),
      };
      await due.add('due', data, { removeOnComplete: true, removeOnFail: true });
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

/** One job at a time, held to the end of the turn: otherwise BullMQ's further calls to Redis go out before the fetch. */
export function workDue(broker: Broker, wake: (wakeups: Due) => void): void {
  const processor = async ({ data }: { data: Due }) => {
    wake(data);
    await endOfTurn();
  };
  broker.work<Due>(QUEUES.due, processor, { concurrency: 1 });
}
