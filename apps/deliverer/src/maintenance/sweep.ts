import type { Group, LaneId } from '@sendwell/core/delivery/wakeups';
import type { Sql } from '@sendwell/store/db/sql';
import { scanLanes } from '@sendwell/store/engine/lane-heads';
import { scanGroups } from '@sendwell/store/engine/scan-groups';
import { dissolveGroups } from '@sendwell/store/queues/regroup';
import type { DelivererContext } from '../context.ts';
import type { PendingWorkProbe } from './pending-work.ts';
import type { Stager } from './stager.ts';

/** How many lanes and groups one sweep reads: normally, and when it is known that wake-ups have been lost. */
const ROUTINE = { lanes: 250, groups: 100 };
const URGENT = { lanes: 2000, groups: 1000 };

/**
 * Finds in Postgres all that wake-ups would have told, in case they were lost. Each sweep reads a bounded part, and the
 * next goes on where it stopped.
 */
export class Sweep {
  readonly #context: DelivererContext;
  readonly #sql: Sql;
  readonly #pending: PendingWorkProbe;
  readonly #stager: Stager;
  #afterLane: LaneId | undefined;
  #afterGroup: Group | undefined;
  /** What is left of a whole pass, which is made without a pause. A deliverer starts with one. */
  #wholePass = { lanes: true, groups: true };

  constructor(context: DelivererContext, sql: Sql, pending: PendingWorkProbe, stager: Stager) {
    this.#context = context;
    this.#sql = sql;
    this.#pending = pending;
    this.#stager = stager;
  }

  get isInWholePass(): boolean {
    return this.#wholePass.lanes || this.#wholePass.groups;
  }

  /** Call it when wake-ups are likely to have been lost. */
  startWholePass(): void {
    this.#afterLane = this.#afterGroup = undefined;
    this.#wholePass = { lanes: true, groups: true };
  }

  async run(): Promise<boolean> {
    const { broker, notify } = this.#context;
    const [pass, limits] = [this.#wholePass, this.isInWholePass || !broker.isHealthy ? URGENT : ROUTINE];
    const { timer_in_ms, any_queued, any_blocked } = await this.#pending();
    if (timer_in_ms !== null) this.#stager.runIn(timer_in_ms);

    const heads = any_queued ? await scanLanes(this.#sql, this.#afterLane, limits.lanes) : [];
    notify({ lanes: heads.filter((head) => !head.paused) });
    const groups = any_blocked ? await scanGroups(this.#sql, this.#afterGroup, limits.groups) : [];
    notify({ groups: groups.filter((group) => group.stalled) });
    const obsolete = groups.filter((group) => group.obsolete);
    await dissolveGroups(this.#sql, obsolete);

    if (pass !== this.#wholePass) return true;
    [this.#afterLane, this.#afterGroup] = [heads[limits.lanes - 1], groups[limits.groups - 1]];
    pass.lanes &&= this.#afterLane !== undefined;
    pass.groups &&= this.#afterGroup !== undefined;
    return this.isInWholePass;
  }
}
