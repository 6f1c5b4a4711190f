import { setTimeout as sleep } from 'node:timers/promises';
import type { Calendar } from '@sendwell/core/schedules/calendar';
import type { Schedule } from '@sendwell/core/schedules/model';
import { type Clock, SECOND } from '@sendwell/core/time';
import { Queue, type RepeatOptions, type RepeatStrategy } from 'bullmq';
import type { Broker } from './broker.ts';
import { QUEUES } from './names.ts';

/** Redis wakes blocked clients ten times a second, so a tick comes early and the deliverer waits out the rest. */
const LEAD_MS = 150;
/** Covers the rounding of two clocks, which could make a tick early or plan it twice. */
const MARGIN_MS = 2;
/** A scheduler whose tick is this overdue has lost its job. */
const STUCK_MS = 10 * SECOND;

const INTERVAL_PATTERN = /^every (\d+)s from (\d+)$/;

type Timed = Pick<Schedule, 'timing' | 'anchor_at'>;
type Rhythm = Pick<RepeatOptions, 'pattern' | 'tz'>;

/** Schedules with the same planned times have the same rhythm. BullMQ's own `every` would bypass our calendar. */
function rhythmOf({ timing, anchor_at }: Timed): Rhythm {
  if (timing.type === 'cron') return { pattern: timing.expression, tz: timing.timezone };
  return { pattern: `every ${timing.every_seconds}s from ${anchor_at.getTime() % (timing.every_seconds * SECOND)}` };
}

function seriesOfRhythm(calendar: Calendar, { pattern = '', tz = 'UTC' }: Rhythm) {
  const [, seconds, anchor] = INTERVAL_PATTERN.exec(pattern) ?? [];
  return seconds
    ? calendar.series({ type: 'interval', every_seconds: Number(seconds) }, Number(anchor))
    : calendar.series({ type: 'cron', expression: pattern, timezone: tz }, 0);
}

const idOf = ({ pattern, tz }: Rhythm) => (tz ? `${pattern} in ${tz}` : pattern!);

/**
 * BullMQ job schedulers, one for each rhythm, so that ten thousand schedules on one expression share a tick. A tick
 * says only "look now": Postgres says what is due, and so an edit, a pause or a delete needs no word to Redis.
 */
export class Schedulers {
  readonly #broker: Broker;
  readonly #settings: { repeatStrategy: RepeatStrategy };
  readonly #queue: Queue;
  readonly #calendar: Calendar;
  readonly #clock: Clock;

  constructor(broker: Broker, calendar: Calendar, clock: Clock) {
    this.#broker = broker;
    this.#calendar = calendar;
    this.#clock = clock;
    this.#settings = {
      // BullMQ counts by this host's clock, and the calendar by the database's.
      repeatStrategy(after, rhythm) {
        const shift = Math.round(clock.now() - Date.now()) + LEAD_MS;
        return seriesOfRhythm(calendar, rhythm).after(after + shift + MARGIN_MS) - shift;
      },
    };
    const { name, opts } = broker.queue(QUEUES.schedules);
    this.#queue = new Queue(name, { ...opts, settings: this.#settings }).on('error', broker.report);
  }

  /**
   * Leaves Redis with the schedulers of these schedules and no others, and tells how many it added. A sound one is left
   * alone, since upserting it would delete its tick.
   */
  async keepOnly(schedules: Timed[]): Promise<number> {
    const queue = this.#queue;
    const missing = new Map(schedules.map(rhythmOf).map((rhythm) => [idOf(rhythm), rhythm]));
    const unwanted = (await queue.getJobSchedulers()).filter(
      ({ key, next }) => !this.#isOnTime(missing.get(key), next ?? 0) || !missing.delete(key),
    );
    await Promise.all(unwanted.map(({ key }) => queue.removeJobScheduler(key)));
    const tick = { name: 'tick', opts: { removeOnComplete: true, removeOnFail: true } };
    await Promise.all([...missing].map(([id, rhythm]) => queue.upsertJobScheduler(id, rhythm, tick)));
    return missing.size;
  }

  /** `next` is by the host's clock, so a step of that clock leaves it overdue, or later than the next run. */
  #isOnTime(rhythm: Rhythm | undefined, next: number): boolean {
    if (!rhythm) return false;
    const now = this.#clock.now();
    const untilTick = next - Date.now();
    const untilRun = seriesOfRhythm(this.#calendar, rhythm).after(now + STUCK_MS) - now;
    return untilTick >= -STUCK_MS && untilTick <= untilRun + STUCK_MS;
  }

  /** Calls `fire` at each tick's planned time, and again for as long as it resolves to true. */
  work(fire: () => Promise<boolean>): void {
    const worker = this.#broker.work(
      QUEUES.schedules,
      async (job) => {
        const early = Math.min(0, (job.opts.prevMillis ?? 0) - Date.now());
        await sleep(Math.max(0, early + LEAD_MS + MARGIN_MS));
        while (!worker.closing && (await fire()));
      },
      { concurrency: 50, settings: this.#settings },
    );
  }
}
