import { SECOND } from '../time.ts';

export interface Rate {
  limit: number;
  periodMs: number;
}

export interface RateState {
  /** Recent starts as [time, count], oldest first. */
  starts: [number, number][];
  /** When the spacing allows the next start. */
  nextAt: number;
}

export const UNUSED_RATE: RateState = { starts: [], nextAt: 0 };

/** A deliverer that comes this late may still use the starts that it missed. */
const CATCH_UP_MS = 50;
/** Starts this close, as a share of the period, are logged as one at the later time. It bounds the log. */
const MERGE_SHARE = 0.005;

/** Attempts do not all take equally long to arrive, so a start counts for this share of a period longer. */
const JITTER_SHARE = 0.03;
const MAX_JITTER_MS = SECOND;

// Two rules hold together. A log of starts keeps every window of one period within the limit. Spacing spreads
// them over the period, or over a second if that is shorter, so that jitter cannot pile two bursts into one window.
const windowOf = ({ periodMs }: Rate) => periodMs + Math.min(periodMs * JITTER_SHARE, MAX_JITTER_MS);
const spacingOf = (rate: Rate) => Math.min(rate.periodMs, SECOND) / rate.limit;

export const recentStarts = (rate: Rate, state: RateState, now: number) =>
  state.starts.filter(([at]) => at + windowOf(rate) > now);

const nextStartAt = (state: RateState, now: number) =>
  state.starts.length === 0 ? now : Math.max(state.nextAt, now - CATCH_UP_MS);

const total = (starts: RateState['starts']) => starts.reduce((sum, [, count]) => sum + count, 0);

/** How many attempts may start now. */
export function rateAllowance(rate: Rate, state: RateState, now: number): number {
  const bySpacing = Math.floor((now - nextStartAt(state, now)) / spacingOf(rate)) + 1;
  return Math.max(0, Math.min(bySpacing, rate.limit - total(recentStarts(rate, state, now))));
}

export function spendRate(rate: Rate, state: RateState, count: number, now: number): RateState {
  const starts = recentStarts(rate, state, now);
  const bucketOf = (at: number) => Math.floor(at / (rate.periodMs * MERGE_SHARE));
  const last = starts.at(-1);
  if (last && bucketOf(last[0]) === bucketOf(now)) starts[starts.length - 1] = [now, last[1] + count];
  else starts.push([now, count]);
  return { starts, nextAt: nextStartAt(state, now) + count * spacingOf(rate) };
}

/** The first moment at which an attempt may start. */
export function rateOpensAt(rate: Rate, state: RateState, now: number): number {
  const starts = recentStarts(rate, state, now);
  let opensAt = Math.max(now, state.nextAt);
  let used = total(starts);
  for (const [at, count] of starts) {
    if (used < rate.limit) break;
    used -= count;
    opensAt = Math.max(opensAt, at + windowOf(rate));
  }
  return opensAt;
}

/** A rate's state as it is stored. A fetch adds its own starts without reading the rest, so they stand apart. */
export interface RateLog {
  state: RateState;
  last_count: number;
  last_at: number;
}

/** If the clock has been set back, the starts move back with it. Otherwise the rate would stall for the whole step. */
function rewound(state: RateState, now: number): RateState {
  const ahead = (state.starts.at(-1)?.[0] ?? now) - now;
  if (ahead <= 0) return state;
  return { starts: state.starts.map(([at, count]) => [at - ahead, count]), nextAt: state.nextAt - ahead };
}

/** The state that a stored log amounts to at `now`. */
export function readRateLog(rate: Rate, log: RateLog | null, now: number): RateState {
  if (!log) return UNUSED_RATE;
  const before = rewound(log.state, log.last_at);
  return rewound(log.last_count > 0 ? spendRate(rate, before, log.last_count, log.last_at) : before, now);
}
