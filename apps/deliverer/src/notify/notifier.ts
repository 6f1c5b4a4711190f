import type { Claim } from '@sendwell/core/delivery/claim';
import { type Group, laneWakeup, type LaneWakeup, mergeWakeups, type Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Clock } from '@sendwell/core/time';
import type { Broker } from '@sendwell/queue/broker';
import { isNear, workTimers } from '@sendwell/queue/timers';
import { WakeupPublisher, workDue } from '@sendwell/queue/wakeups';
import { Batcher } from '@sendwell/runtime/batcher';
import type { Database } from '@sendwell/store/db/sql';
import { releaseGroups } from '@sendwell/store/engine/groups';
import type { Result } from '@sendwell/store/engine/write-results';
import { TimerJobs } from './timer-jobs.ts';

const GROUPS_PER_RELEASE = 500;

export interface NotifierParts {
  db: Database;
  broker: Broker;
  clock: Clock;
  isStopping: () => boolean;
  wakeLanes: (lanes: LaneWakeup[]) => void;
  /** Scheduled work falls due in this many milliseconds. */
  stageIn: (delayMs: number) => void;
  onError: (error: unknown) => void;
}

/**
 * Every wake-up passes through here, whether it comes from BullMQ, from a write of this deliverer or from the sweep.
 * Lanes go to the dispatcher, groups are handed over, and timers go to the stager and to BullMQ.
 */
export class Notifier {
  readonly #parts: NotifierParts;
  readonly #publisher: WakeupPublisher;
  readonly #timerJobs: TimerJobs;
  readonly #releases: Batcher<Group, void>;

  constructor(parts: NotifierParts) {
    this.#parts = parts;
    this.#publisher = new WakeupPublisher(parts.broker, parts.clock);
    this.#timerJobs = new TimerJobs(parts.clock);
    this.#releases = new Batcher<Group, void>({
      weigh: () => 1 / GROUPS_PER_RELEASE,
      flush: async (groups) => {
        await releaseGroups(parts.db, groups).then((lanes) => this.notify(mergeWakeups([{ lanes }])), parts.onError);
        return [];
      },
    });
  }

  /** Starts taking wake-ups from BullMQ. */
  listen(concurrency: number): void {
    const { broker, clock, stageIn } = this.#parts;
    workDue(broker, (wakeups) => this.notify(wakeups));
    workTimers(broker, clock, concurrency, (timer) => {
      stageIn(timer.due_at - clock.now());
      return this.#timerJobs.follow(timer);
    });
  }

  /** Acts on what a committed write has made possible. A deliverer that is stopping passes all of it to the others. */
  notify(wakeups: Wakeups): void {
    const { clock, isStopping, wakeLanes, stageIn } = this.#parts;
    if (isStopping()) return this.#publisher.publish(wakeups);
    const { lanes = [], groups = [], timers = [] } = wakeups;
    if (lanes.length > 0) wakeLanes(lanes);
    for (const group of groups) void this.#releases.add(group);
    for (const timer of timers) stageIn(timer.due_at - clock.now());
    if (timers.length > 0) this.#publisher.publish({ timers });
  }

  attemptStarted(claim: Claim): void {
    this.#timerJobs.started(claim.id);
  }

  /** Wakes a delivery that waits again. If its BullMQ job is still open, that job backs off until the retry. */
  claimEnded(claim: Claim, result: Result | undefined): void {
    const { clock, stageIn } = this.#parts;
    const { status, due_at = 0, attempt } = result?.settlement ?? {};
    const backsOff = status === 'scheduled' && isNear(due_at, clock.now());
    const hadJob = this.#timerJobs.ended(
      claim.id,
      backsOff ? { due_at, reason: attempt?.error ?? 'Waiting' } : undefined,
    );
    if (backsOff && hadJob) stageIn(due_at - clock.now());
    else if (backsOff) this.notify({ timers: [{ id: claim.id, due_at }] });
    else if (status === 'queued') {
      const { origin, group_key } = result!.current;
      const lane = laneWakeup({ ...claim, origin }, due_at);
      this.notify({ lanes: [{ ...lane, keyed: !!group_key }] });
    }
  }

  /** Resolves when what has been published so far is in Redis, or has been given up. */
  flushed(): Promise<void> {
    return this.#publisher.flushed();
  }
}
