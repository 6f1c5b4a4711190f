import type { Incident } from '@sendwell/core/alerts/built-in';
import { assertSameTarget } from '@sendwell/core/delivery/dedupe';
import { type NewDelivery, rowOf } from '@sendwell/core/delivery/factory';
import type { Delivery } from '@sendwell/core/delivery/model';
import { mergeWakeups, type Wakeups } from '@sendwell/core/delivery/wakeups';
import type { ApiError } from '@sendwell/core/errors';
import type { ScheduleHead } from '@sendwell/core/schedules/model';
import type { RunOutcome } from '@sendwell/core/schedules/schemas';
import { writeIn } from '../db/optimistic.ts';
import { queryEach, type Sql } from '../db/sql.ts';
import { dedupeId, lockHolders, readHolders } from '../deliveries/key-holders.ts';
import { refresh } from '../deliveries/refresh.ts';
import { insertDeliveries } from '../engine/insert.ts';
import { raiseAlerts } from '../engine/raise-alerts.ts';
import { lockAllowances } from './allowance.ts';
import { busySchedules } from './overlap.ts';

/** One planned time of one schedule. Its deliveries are all stored or none. */
export interface Run {
  schedule: ScheduleHead;
  at: number;
  deliveries: NewDelivery[];
  outcome?: RunOutcome;
  /** Why it is `skipped_unresolvable`. */
  apiError?: ApiError;
}

/** The live rows that hold these deliveries' dedupe keys. Projects are locked in order, so deliverers do not deadlock. */
async function lockKeyHolders(sql: Sql, deliveries: NewDelivery[]): Promise<Map<string, Delivery>> {
  const keyed = deliveries.filter((each) => each.dedupe_key !== undefined);
  const holders = new Map<string, Delivery>();
  for (const projectId of [...new Set(keyed.map((each) => each.project_id))].sort()) {
    const own = keyed.filter((each) => each.project_id === projectId);
    await queryEach(sql, lockHolders(own));
    for (const [key, live] of await readHolders(sql, own)) holders.set(key, live);
  }
  return holders;
}

/** Gives each run its outcome, in order, and stores those that go ahead. */
export async function enqueueRuns(sql: Sql, runs: Run[]): Promise<Wakeups> {
  const all = runs.flatMap((run) => run.deliveries);
  if (all.length === 0) return {};
  const busy = await busySchedules(sql, [...new Set(runs.map((run) => run.schedule))]);
  const holders = await lockKeyHolders(sql, all);
  const allowances = await lockAllowances(sql, all);
  const incidents: Incident[] = [];
  const fresh: NewDelivery[] = [];
  const refreshes = new Map<string, NewDelivery>();

  function decide(run: Run): RunOutcome {
    const { schedule, deliveries } = run;
    if (busy.has(schedule.id)) return 'skipped_overlap';

    // Only a request can have a dedupe key here, and its run is one delivery.
    const first = deliveries[0]!;
    const holder = holders.get(dedupeId(first));
    if (holder) {
      try {
        assertSameTarget(holder, first);
      } catch (error) {
        run.apiError = error as ApiError;
        return 'skipped_unresolvable';
      }
      refreshes.set(holder.id, first);
      return 'enqueued';
    }

    const allowance = allowances.get(schedule.project_id);
    if (allowance && allowance.remaining < deliveries.length) {
      const facts = allowance.tightest;
      incidents.push({ project_id: schedule.project_id, type: 'plan.exhausted', subject: facts.resource, facts });
      return 'skipped_usage_limit';
    }
    if (allowance) allowance.remaining -= deliveries.length;
    fresh.push(...deliveries);
    if (first.dedupe_key !== undefined) holders.set(dedupeId(first), rowOf(first));
    if (schedule.overlap === 'skip') busy.add(schedule.id);
    return 'enqueued';
  }

  for (const run of runs) run.outcome ??= decide(run);
  await raiseAlerts(sql, incidents);
  const inserted = await insertDeliveries(sql, fresh);
  const hits = [...refreshes].map(([liveId, delivery]) => ({ liveId, delivery }));
  return mergeWakeups([inserted, await writeIn(sql, refresh(hits))]);
}
