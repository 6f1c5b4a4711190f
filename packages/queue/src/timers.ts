import type { Timer } from '@sendwell/core/delivery/wakeups';
import { type Clock, MINUTE } from '@sendwell/core/time';
import { FairTurns } from '@sendwell/runtime/fair-turns';
import type { BulkJobOptions } from 'bullmq';
import type { Broker } from './broker.ts';
import { QUEUES } from './names.ts';

/** Work further ahead stays in Postgres alone until it nears. */
export const TIMER_HORIZON_MS = 15 * MINUTE;

/** Redis wakes blocked clients ten times a second, so a job fires early and the deliverer waits out the rest. */
const LEAD_MS = 150;

/** Thousands of jobs can end together. Telling Redis of all of them in one turn would hold up every attempt. */
const ENDS_PER_TURN = 2;

const BACKOFF_TYPE = 'recorded';

const delayUntil = (dueAt: number, now: number) => Math.max(0, Math.floor(dueAt - now - LEAD_MS));

export const isNear = (dueAt: number, now: number) => dueAt - now <= TIMER_HORIZON_MS;

export function timerJob(timer: Timer, now: number): { name: string; data: Timer; opts: BulkJobOptions } {
  return {
    name: timer.id,
    data: timer,
    opts: {
      // Adding an id that exists does nothing, so the id holds the time and no ended job is kept.
      jobId: `${timer.id}-${Math.round(timer.due_at)}`,
      delay: delayUntil(timer.due_at, now),
      removeOnComplete: true,
      removeOnFail: true,
      // Postgres owns the budget.
      attempts: Number.MAX_SAFE_INTEGER,
      backoff: { type: BACKOFF_TYPE },
      stackTraceLimit: 0,
    },
  };
}

export interface RecordedRetry {
  due_at: number;
  reason: string;
}

/** `follow` settles when the timer's delivery needs it no longer, or with the retry that was recorded for it. */
export function workTimers(
  broker: Broker,
  clock: Clock,
  concurrency: number,
  follow: (timer: Timer) => Promise<RecordedRetry | undefined>,
): void {
  const turns = new FairTurns(ENDS_PER_TURN);
  broker.work<Timer>(
    QUEUES.timers,
    async (job) => {
      const retry = await follow(job.data);
      await turns.wait();
      if (!retry) return;
      await job.updateData({ id: job.data.id, due_at: retry.due_at });
      throw new Error(retry.reason);
    },
    {
      concurrency,
      settings: {
        // The decision was made and committed before the job failed. This only tells BullMQ of it.
        backoffStrategy: (_attemptsMade, _type, _error, job) =>
          Math.max(1, delayUntil((job!.data as Timer).due_at, clock.now())),
      },
    },
  );
}
