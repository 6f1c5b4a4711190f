import { setTimeout as sleep } from 'node:timers/promises';
import { failureOf } from '@sendwell/core/alerts/failures';
import { MIB } from '@sendwell/core/bytes';
import type { Claim, CurrentVersion } from '@sendwell/core/delivery/claim';
import type { NewDelivery } from '@sendwell/core/delivery/factory';
import { isFinished } from '@sendwell/core/delivery/model';
import { type Outcome, settle, type Settlement } from '@sendwell/core/delivery/settle';
import { describeError } from '@sendwell/core/errors';
import { Batcher } from '@sendwell/runtime/batcher';
import { isStatementError, StoreUnavailable } from '@sendwell/store/db/errors';
import type { Database } from '@sendwell/store/db/sql';
import { callbacksOfReplaced } from '@sendwell/store/deliveries/cancel';
import { allowsNextFetch, batchOf, complete, type Completed, type Result } from '@sendwell/store/engine/complete';
import type { LimitedFetch } from '@sendwell/store/engine/fetch-limited';
import { readCurrentVersion } from '@sendwell/store/engine/write-results';
import type { DelivererContext } from '../context.ts';
import type { ClaimsInFlight } from './claims-in-flight.ts';

const RESULTS_PER_WRITE = 500;
const BYTES_PER_WRITE = 8 * MIB;
/** Attempts start, and so end, a few in each turn. A write for each turn would cost Postgres a fifth more. */
const GATHER_TURNS = 6;
const RETRY_MS = 250;

const weigh = (result: Result) =>
  result.followUps.reduce(
    (weight, each) => weight + each.payload.length / BYTES_PER_WRITE,
    1 / RESULTS_PER_WRITE + ((result.response?.length ?? 0) + (result.consequence?.bytes ?? 0)) / BYTES_PER_WRITE,
  );

const ownerOf = ({ claim }: Result) => claim.project_id;

export interface Ending {
  outcome: Outcome;
  followUps: (settlement: Settlement) => NewDelivery[];
  consequence?: (settlement: Settlement) => Result['consequence'];
  pauseLaneUntil?: number;
  /** The sealed response to keep. */
  response?: Buffer;
  /** Whether a final failure is to be noted for an alert. */
  raisesAlert: boolean;
}

/** Calls `write` once, with a fetch for what follows these claims if there is one to make. */
export type WithNextFetch = (
  claims: Result['claim'][],
  write: (next?: LimitedFetch) => Promise<Completed>,
) => Promise<Completed>;

/** Writes results in batches. One that Postgres cannot take now is kept and tried again, and nothing is claimed meanwhile. */
export class Completer {
  readonly #context: DelivererContext;
  readonly #db: Database;
  readonly #inFlight: ClaimsInFlight;
  readonly #withNextFetch: WithNextFetch;
  readonly #batchers = new Map<string, Batcher<Result, boolean>>();
  #hasGivenUp = false;

  constructor(context: DelivererContext, db: Database, inFlight: ClaimsInFlight, withNextFetch: WithNextFetch) {
    this.#context = context;
    this.#db = db;
    this.#inFlight = inFlight;
    this.#withNextFetch = withNextFetch;
  }

  /** Gives what was written, or undefined if the claim has passed to another deliverer, whose result then counts. */
  async complete(
    claim: Claim,
    { outcome, followUps, consequence, pauseLaneUntil, response, raisesAlert }: Ending,
  ): Promise<Result | undefined> {
    let current: CurrentVersion | undefined = claim;
    while (current) {
      const settlement = settle(claim, current, outcome, this.#context.store.clock.now());
      const incident = raisesAlert ? failureOf(claim, settlement) : undefined;
      // After an upsert the row's callbacks and kept response are another call's, which may not see this attempt's.
      const wasReplaced = current.revision !== claim.revision;
      const result: Result = {
        claim,
        current,
        settlement,
        followUps:
          wasReplaced && isFinished(settlement.status)
            ? await this.#insist(() => callbacksOfReplaced(this.#context.store, claim.id, settlement))
            : followUps(settlement),
        consequence: consequence?.(settlement),
        pauseLaneUntil,
        response: wasReplaced ? undefined : response,
        incident,
      };
      if (await this.#insist(() => this.#batcherFor(result).add(result))) return result;
      current = await this.#insist(() => readCurrentVersion(this.#db, this.#inFlight.delivererId, claim));
    }
    return undefined;
  }

  /** At the end of a shutdown. What is still unwritten is left for another deliverer to rescue. */
  giveUp(): void {
    this.#hasGivenUp = true;
  }

  #batcherFor(result: Result): Batcher<Result, boolean> {
    const name = batchOf(result);
    let batcher = this.#batchers.get(name);
    if (batcher) return batcher;
    const flush = async (results: Result[]) => {
      const write = async (next?: LimitedFetch) => {
        const { keyring } = this.#context.store;
        const completed = await complete({ db: this.#db, keyring }, this.#inFlight.delivererId, results, next);
        this.#context.notify(completed.wakeups);
        return completed;
      };
      if (!allowsNextFetch(results)) return (await write()).written;
      return (
        await this.#withNextFetch(
          results.map(({ claim }) => claim),
          write,
        )
      ).written;
    };
    batcher = new Batcher({ weigh, ownerOf, gatherTurns: GATHER_TURNS, blamesItems: isStatementError, flush });
    this.#batchers.set(name, batcher);
    return batcher;
  }

  #insist<Answer>(ask: () => Promise<Answer>): Promise<Answer> {
    return ask().catch(async (first: unknown) => {
      let error = first;
      if (this.#inFlight.unwritten++ === 0)
        this.#context.log.error({ error: describeError(error) }, 'Results cannot be recorded for now');
      try {
        while (error instanceof StoreUnavailable && !this.#hasGivenUp) {
          await sleep(RETRY_MS);
          try {
            return await ask();
          } catch (next) {
            error = next;
          }
        }
        this.#inFlight.mayHaveLostClaims = true;
        throw error;
      } finally {
        this.#inFlight.unwritten--;
      }
    });
  }
}
