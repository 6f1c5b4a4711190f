import { ApiError } from '@sendwell/core/errors';
import { HOUR, MINUTE } from '@sendwell/core/time';
import type { Caller } from '@sendwell/http/auth/caller';
import type { Bucket } from '@sendwell/http/call-limiter';
import type { ApiContext } from '@sendwell/http/context';

/** A resend of a whole backlog may overfill it, by up to a day's worth. */
const LIMITS = { size: 30, drainMs: HOUR, most: 24 * 30 };

/** What a tenant may send at the cost of the operator's plan, beyond the operator's own events. */
export function allowanceOf({ callLimiter }: ApiContext, { project, actor }: Caller, of: 'tests' | 'resends') {
  const bucket: Bucket = { key: `${of} ${project.id} ${actor.id}`, ...LIMITS };
  return {
    isUsedUp: () => callLimiter.waitMs(bucket) > 0,
    spend: (count: number) => callLimiter.add(bucket, count),
    refusal() {
      const minutes = Math.max(1, Math.ceil(callLimiter.waitMs(bucket) / MINUTE));
      const wait = minutes > 120 ? `${Math.ceil(minutes / 60)} hours` : minutes > 1 ? `${minutes} minutes` : 'a minute';
      return new ApiError('plan_limit_exceeded', `Too many ${of}. Try again in ${wait}`);
    },
    spendOne() {
      if (this.isUsedUp()) throw this.refusal();
      this.spend(1);
    },
  };
}
