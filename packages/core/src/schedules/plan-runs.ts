import type { Series } from './calendar.ts';

export const MISSED_RUN_POLICIES = ['latest', 'all', 'skip'] as const;
export type MissedRunPolicy = (typeof MISSED_RUN_POLICIES)[number];

/** How many missed runs each policy makes up for. The most recent are the ones kept. */
const CATCH_UP: Record<MissedRunPolicy, number> = { latest: 1, all: 1_000, skip: 0 };

/** A run this late is missed even if deliverers were up all along. */
const MAX_LATENESS_MS = 60_000;

export interface RunPlan {
  /** Planned times to fire now, oldest first. */
  runs: number[];
  nextRunAt: number;
}

export interface PlanClock {
  now: number;
  /** When the last outage ended. Runs planned since then are late at worst, and fire under every policy. */
  upSince: number;
  /** How far the schedule had come before the clock went back, if it ever did. */
  rewoundFrom?: number;
}

/** What to fire for a schedule whose first unfired run is `dueAt`. The work does not grow with an outage's length. */
export function planRuns(series: Series, dueAt: number, policy: MissedRunPolicy, clock: PlanClock): RunPlan {
  // A clock that jumps to where it went back from was only behind for a while, and the times between were never missed.
  const { now, rewoundFrom = -Infinity } = clock;
  if (dueAt < rewoundFrom - MAX_LATENESS_MS && now >= rewoundFrom) dueAt = series.after(rewoundFrom);

  const missedBefore = Math.max(Math.min(clock.upSince, now), now - MAX_LATENESS_MS);
  const runs: number[] = [];
  let nextRunAt = dueAt;

  if (dueAt < missedBefore) {
    let missed = missedBefore;
    while (runs.length < CATCH_UP[policy] && (missed = series.before(missed)) >= dueAt) runs.push(missed);
    runs.reverse();
    nextRunAt = series.after(missedBefore - 1);
  }

  for (; nextRunAt <= now; nextRunAt = series.after(nextRunAt)) runs.push(nextRunAt);
  return { runs, nextRunAt };
}
