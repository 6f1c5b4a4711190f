import { overPlan, type PlanLimit } from '@sendwell/core/errors';
import type { Project } from '@sendwell/core/projects/project';
import { type Clock, SECOND } from '@sendwell/core/time';
import { LRUCache } from 'lru-cache';

const RESOURCE = 'calls_per_second';

/** Whether an error comes from this limit. It always lifts within a second, which no other plan limit does. */
export const isCallLimit = (details: Partial<PlanLimit> | undefined) => details?.resource === RESOURCE;

/**
 * Holds each project to its plan's calls a second, with a leaky bucket that takes one second's worth. Each api counts
 * alone, so that a flood of refused calls costs Postgres and Redis nothing.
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
    const at = this.#monotonicNow();
    const last = this.#buckets.get(id) ?? { level: 0, at };
    // The limit may have been lowered since the last call.
    const level = Math.max(0, Math.min(last.level, limit) - ((at - last.at) * limit) / SECOND);
    if (level + 1 <= limit) return void this.#buckets.set(id, { level: level + 1, at });
    throw overPlan(`The plan allows ${limit} ${limit === 1 ? 'call' : 'calls'} a second. Try again in a second`, {
      resource: RESOURCE,
      used: limit,
      limit,
      requested: 1,
      resets_at: new Date(Math.ceil(this.#clock.now() / SECOND + 1) * SECOND).toISOString(),
    });
  }
}
