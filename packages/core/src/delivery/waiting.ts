import { z } from 'zod';
import { timestamp } from '../fields.ts';
import { type RateLog, rateOpensAt, readRateLog } from '../queues/rate.ts';
import { isoOrNull, SECOND } from '../time.ts';
import type { Delivery } from './model.ts';

const MESSAGES = {
  scheduled: 'Its time has not come yet',
  retry: 'An attempt failed, and the next is not due yet',
  queue_paused: 'Its queue is paused',
  endpoint_paused: 'Its endpoint is paused',
  no_token: 'No OAuth2 token can be had for its endpoint',
  no_deliverer: 'No deliverer is running',
  destination_held: 'Its destination keeps failing, so only probes are sent until it recovers',
  retry_after: 'Its destination answered 429 and asked this queue to wait',
  concurrency_key: 'Another delivery with its concurrency key goes first',
  ordered: 'An earlier delivery in its ordered queue goes first',
  parallelism: 'Its queue has as many attempts under way as its parallelism allows',
  rate: 'Its queue has used up its rate',
  backlog: 'It starts as soon as a deliverer and its destination have room for it',
};

export const waitingObject = z
  .object({
    reason: z.enum(Object.keys(MESSAGES) as (keyof typeof MESSAGES)[]),
    message: z.string(),
    until: timestamp.nullable().describe('When that reason ends, if it is known. Other work may still be ahead of it'),
  })
  .meta({ model: 'Waiting' });
export type Waiting = z.output<typeof waitingObject>;

export interface WaitingFacts {
  paused: boolean | null;
  is_full: boolean | null;
  rate_limit: number | null;
  rate_period_ms: number | null;
  log: RateLog | null;
  lane_paused_until: Date | null;
  held_since: Date | null;
  is_group_busy: boolean;
  has_deliverer: boolean;
  lacks_token: boolean | null;
}

/** Why a waiting delivery has not started. Of several reasons it gives the one that is likely to last longest. */
export function whyWaiting(
  row: Delivery,
  facts: WaitingFacts | undefined,
  now: number,
  queueNoun = 'queue',
): Waiting | null {
  if (!facts) return null;
  const because = (reason: Waiting['reason'], until?: Date | number): Waiting => ({
    reason,
    message: MESSAGES[reason].replace('queue', queueNoun),
    until: isoOrNull(until),
  });
  // Work that finds no token is put off for a few seconds, again and again.
  if (facts.lacks_token && !facts.paused && (row.scheduled_at?.getTime() ?? 0) <= now) return because('no_token');
  if (row.status === 'scheduled' && row.due_at.getTime() > now)
    return because(row.attempts_made > 0 ? 'retry' : 'scheduled', row.due_at);
  if (facts.paused) return because(row.endpoint_id ? 'endpoint_paused' : 'queue_paused');
  if (!facts.has_deliverer) return because('no_deliverer');
  if (facts.held_since) return because('destination_held');

  const rate = facts.rate_limit === null ? null : { limit: facts.rate_limit, periodMs: facts.rate_period_ms! };
  if (rate && facts.lane_paused_until && facts.lane_paused_until.getTime() > now)
    return because('retry_after', facts.lane_paused_until);
  if (row.status === 'blocked' || facts.is_group_busy) return because(row.group_key ? 'concurrency_key' : 'ordered');
  if (facts.is_full) return because('parallelism');
  // A busy rate is open for an instant between two starts, so a recent start counts too.
  const opensAt = rate && Math.ceil(rateOpensAt(rate, readRateLog(rate, facts.log, now), now));
  if (opensAt && (opensAt > now || (facts.log?.last_at ?? 0) > now - SECOND)) return because('rate', opensAt);
  return because('backlog');
}
