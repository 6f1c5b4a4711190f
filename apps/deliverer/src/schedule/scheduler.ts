import { describeError } from '@sendwell/core/errors';
import { MINUTE } from '@sendwell/core/time';
import { Batcher } from '@sendwell/runtime/batcher';
import { StoreUnavailable } from '@sendwell/store/db/errors';
import { raiseAlerts } from '@sendwell/store/engine/raise-alerts';
import { type DueSchedule, lockDueSchedules } from '@sendwell/store/schedules/due';
import type { Run } from '@sendwell/store/schedules/enqueue-runs';
import { runFailure } from '@sendwell/store/schedules/failures';
import { fireSchedules } from '@sendwell/store/schedules/fire';
import type { ScheduleTools } from '@sendwell/store/schedules/tools';
import { LRUCache } from 'lru-cache';
import type { DelivererContext } from '../context.ts';
import type { Watch } from './watch.ts';

const SCHEDULES_PER_BATCH = 500;

/** Fires due schedules, one transaction at a time. Ticks and sweeps that come during one share the next. */
export class Scheduler {
  readonly #context: DelivererContext;
  readonly #tools: ScheduleTools;
  readonly #watch: Watch;
  /** Schedules that failed on their own. They stay due, but must not hold up the rest. */
  readonly #setAside = new LRUCache<string, true>({ max: 1000, ttl: MINUTE });
  #batchSize = SCHEDULES_PER_BATCH;
  readonly #calls = new Batcher<void, boolean>({
    weigh: () => 0,
    flush: async (calls) => Array<boolean>(calls.length).fill(await this.#fireBatch()),
  });

  constructor(context: DelivererContext, tools: ScheduleTools, watch: Watch) {
    this.#context = context;
    this.#tools = tools;
    this.#watch = watch;
  }

  /** Fires one batch, and says whether more may be due. */
  fire(): Promise<boolean> {
    return this.#calls.add();
  }

  async #fireBatch(): Promise<boolean> {
    const { store, notify } = this.#context;
    const upSince = await this.#watch.upSince();
    let due: DueSchedule[] = [];
    try {
      const fired = await store.db.transaction(async (sql) => {
        due = await lockDueSchedules(sql, this.#batchSize, [...this.#setAside.keys()], store.keyring.keyIds);
        return due.length > 0 ? fireSchedules(sql, this.#tools, due, upSince) : undefined;
      });
      this.#batchSize = Math.min(SCHEDULES_PER_BATCH, this.#batchSize * 2);
      if (!fired) return false;
      notify(fired.wakeups);
      this.#logSkippedRuns(fired.runs);
      return true;
    } catch (error) {
      // Smaller batches get past a time-out, and close in on a schedule that cannot be fired.
      if (due.length > 1) this.#batchSize = due.length >> 1;
      if (due.length === 0 || error instanceof StoreUnavailable) throw error;
      if (due.length === 1) await this.#putAside(due[0]!, error);
      return true;
    }
  }

  async #putAside(schedule: DueSchedule, error: unknown): Promise<void> {
    const { store, log } = this.#context;
    this.#setAside.set(schedule.id, true);
    const fields = { schedule_id: schedule.id, error: describeError(error) };
    log.error(fields, 'A schedule could not be fired, and will be tried again in a minute');
    const reason = "The deliverer's log has the error, and it is tried again in a minute";
    await raiseAlerts(store.db, [runFailure(schedule, schedule.next_run_at.getTime(), reason)]);
  }

  #logSkippedRuns(runs: Run[]): void {
    const apiErrors = new Map(runs.filter((run) => run.apiError).map((run) => [run.schedule.id, run.apiError]));
    for (const [schedule_id, apiError] of apiErrors) {
      this.#context.log.warn({ schedule_id, error: describeError(apiError) }, 'A run was skipped as unresolvable');
    }
  }
}
