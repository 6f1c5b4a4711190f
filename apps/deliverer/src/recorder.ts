import { setTimeout as sleep } from 'node:timers/promises';
import { Batcher } from '@sendwell/core/batcher';
import type { Claim, CurrentVersion } from '@sendwell/core/delivery/claim';
import type { NewDelivery } from '@sendwell/core/delivery/factory';
import { type Outcome, settle, type Settlement } from '@sendwell/core/delivery/settle';
import { describeError } from '@sendwell/core/errors';
import { MIB } from '@sendwell/core/fields';
import { readCurrentVersion, recordIfClaimed, type Result } from '@sendwell/store/engine/record';
import { isStatementError, StoreUnavailable } from '@sendwell/store/errors';
import type { Database } from '@sendwell/store/sql';
import type { DelivererContext } from './context.ts';
import type { Custody } from './custody.ts';

const RESULTS_PER_WRITE = 500;
const BYTES_PER_WRITE = 8 * MIB;
/** Attempts start, and so end, a few in each turn. A write for each turn would cost Postgres a fifth more. */
const GATHER_TURNS = 6;
const RETRY_MS = 250;

const weigh = (result: Result) =>
  result.followUps.reduce((weight, each) => weight + each.payload.length / BYTES_PER_WRITE, 1 / RESULTS_PER_WRITE);

/** Writes results in batches. One that Postgres cannot take now is kept and tried again, and nothing is claimed meanwhile. */
export class Recorder {
  readonly #context: DelivererContext;
  readonly #db: Database;
  readonly #custody: Custody;
  readonly #batcher: Batcher<Result, boolean>;
  #givenUp = false;

  constructor(context: DelivererContext, db: Database, custody: Custody) {
    this.#context = context;
    this.#db = db;
    this.#custody = custody;
    this.#batcher = new Batcher({
      weigh,
      gatherTurns: GATHER_TURNS,
      blamesItems: isStatementError,
      flush: async (results) => {
        const { written, wakeups } = await recordIfClaimed(db, custody.id, results);
        context.wake(wakeups);
        return written;
      },
    });
  }

  /** Undefined when the claim has passed to another deliverer, whose result is then the one that counts. */
  async record(
    claim: Claim,
    outcome: Outcome,
    followUps: (settlement: Settlement) => NewDelivery[],
  ): Promise<Settlement | undefined> {
    let current: CurrentVersion | undefined = claim;
    while (current) {
      const settlement = settle(claim, current, outcome, this.#context.store.clock.now());
      const result: Result = { claim, current, settlement, followUps: followUps(settlement) };
      if (await this.#insist(() => this.#batcher.add(result))) return settlement;
      current = await this.#insist(() => readCurrentVersion(this.#db, this.#custody.id, claim));
    }
    return undefined;
  }

  /** At the end of a shutdown. What is still unwritten is left for another deliverer to rescue. */
  giveUp(): void {
    this.#givenUp = true;
  }

  #insist<Answer>(ask: () => Promise<Answer>): Promise<Answer> {
    return ask().catch(async (first: unknown) => {
      let error = first;
      if (this.#custody.unrecorded++ === 0)
        this.#context.log.error({ error: describeError(error) }, 'Results cannot be recorded for now');
      try {
        while (error instanceof StoreUnavailable && !this.#givenUp) {
          await sleep(RETRY_MS);
          try {
            return await ask();
          } catch (next) {
            error = next;
          }
        }
        throw error;
      } finally {
        this.#custody.unrecorded--;
      }
    });
  }
}
