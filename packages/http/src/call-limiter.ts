import { overPlan, type PlanLimit } from '@sendwell/core/errors';
import type { Project } from '@sendwell/core/projects/project';
import { type Clock, SECOND } from '@sendwell/core/time';
import { LRUCache } from 'lru-cache';

const RESOURCE = 'calls_per_second';

/** Whether an error comes from this limit. It always lifts within a second, which no other plan limit does. */
export const isCallLimit = (details: Partial<PlanLimit> | undefined) => details?.resource === RESOURCE;

/** A leaky bucket that takes `size`, and lets as much out in `drainMs`. It can be overfilled up to `most`. */
export interface Bucket {
  key: string;
  size: number;
  drainMs: number;
  most: number;
}

/**
 * Holds each project to its plan's calls a second, and each tenant to their allowances. Each api counts alone, so that
 * a flood of refused calls costs Postgres and Redis nothing.
 */
export class CallLimiter {
  readonly #clock: Clock;
  readonly #monotonicNow: () => number;
  readonly #buckets = new LRUCache<string, { level: number; at: number }>({ max: 50_000 });

  constructor(clock: Clock, monotonicNow = () => performance.now()) {
    this.#clock = clock;
    this.#monotonicNow = monotonicNow;
  }

  /** Counts a call, or throws if it is one too many. A refused call does not count. */
  admit({ id, plan }: Project): void {
    const limit = plan.calls_per_second;
    if (limit === null) return;
    const bucket = { key: id, size: limit, drainMs: SECOND, most: limit };
    if (this.waitMs(bucket) === 0) return this.add(bucket, 1);
    throw overPlan(`The plan allows ${limit} ${limit === 1 ? 'call' : 'calls'} a second. Try again in a second`, {
      resource: RESOURCE,
      used: limit,
      limit,
      requested: 1,
      resets_at: new Date(Math.ceil(this.#clock.now() / SECOND + 1) * SECOND).toISOString(),
    });
  }

  /** How long it is until the bucket has room for one more. */
  waitMs(bucket: Bucket): number {
    const over = this.#levelAt(bucket, this.#monotonicNow()) + 1 - bucket.size;
    return (Math.max(0, over) * bucket.drainMs) / bucket.size;
  }

  /** Adds to a bucket, whether it has room or not. */
  add(bucket: Bucket, amount: number): void {
    const at = this.#monotonicNow();
    this.#buckets.set(bucket.key, { level: this.#levelAt(bucket, at) + amount, at });
  }

  #levelAt({ key, size, drainMs, most }: Bucket, at: number): number {
    const last = this.#buckets.get(key);
    // A plan's limit may have been lowered since the last call.
    return last ? Math.max(0, Math.min(last.level, most) - ((at - last.at) * size) / drainMs) : 0;
  }
}
