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
const JOBS_PER_READ = 100;
/** Then the job in hand ends, so that a worker can stop while jobs keep coming. */
const READS_PER_JOB = 8;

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

/**
 * A worker needs two turns of the event loop for each job. A flood makes those turns long, and everybody's wake-ups would
 * fall seconds behind. So jobs that have piled up are taken together. One that a worker takes too is only doubled.
 */
async function takeWaiting(broker: Broker, wake: (wakeups: Due) => void): Promise<void> {
  for (let reads = 0; reads < READS_PER_JOB; reads++) {
    const jobs = (await broker.queue<Due>(QUEUES.due).getWaiting(0, JOBS_PER_READ - 1)).filter(Boolean);
    if (jobs.length === 0) return;
    for (const job of jobs) {
      wake(job.data);
      // This fails if a worker has the job by now, and that worker then removes it.
      job.remove().catch(() => {});
    }
  }
}

/** One job at a time, held to the end of the turn: otherwise BullMQ's further calls to Redis go out before the fetch. */
export function workDue(broker: Broker, wake: (wakeups: Due) => void): void {
  let isBehind = false;
  const processor = async ({ data }: { data: Due }) => {
    wake(data);
    await endOfTurn();
    if (isBehind) await takeWaiting(broker, wake).catch(broker.report);
    isBehind = true;
  };
  broker.work<Due>(QUEUES.due, processor, { concurrency: 1 }).on('drained', () => (isBehind = false));
}
