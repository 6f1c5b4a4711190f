import { setTimeout as sleep } from 'node:timers/promises';
import { failureOf } from '@sendwell/core/alerts/failures';
import { MIB } from '@sendwell/core/bytes';
import { type Claim, type CurrentVersion, provenanceOf } from '@sendwell/core/delivery/claim';
import type { Response } from '@sendwell/core/delivery/exchange';
import { isFinished } from '@sendwell/core/delivery/model';
import type { DecryptedClaim } from '@sendwell/core/delivery/policy';
import { type Outcome, settle } from '@sendwell/core/delivery/settle';
import { describeError } from '@sendwell/core/errors';
import { Batcher } from '@sendwell/runtime/batcher';
import { isStatementError, StoreUnavailable } from '@sendwell/store/db/errors';
import type { Database } from '@sendwell/store/db/sql';
import type { Store } from '@sendwell/store/db/store';
import { callbacksOfReplaced } from '@sendwell/store/deliveries/cancel';
import { allowsNextFetch, batchOf, complete, type Completed } from '@sendwell/store/engine/complete';
import type { LimitedFetch } from '@sendwell/store/engine/fetch-limited';
import { readCurrentVersion, type Result } from '@sendwell/store/engine/write-results';
import type { DelivererContext } from '../context.ts';
import type { ClaimsInFlight } from './claims-in-flight.ts';

const RESULTS_PER_WRITE = 500;
const BYTES_PER_WRITE = 8 * MIB;
/** Attempts start, and so end, a few in each turn. A write for each turn would cost Postgres a fifth more. */
const GATHER_TURNS = 6;
/** At a light load a write for each result would be a third of its cost. So one that nothing waits for gathers company. */
const GATHER_MS = 50;
const RETRY_MS = 250;

const weigh = (result: Result) =>
  result.followUps.reduce(
    (weight, each) => weight + each.payload.length / BYTES_PER_WRITE,
    1 / RESULTS_PER_WRITE + ((result.response?.length ?? 0) + (result.consequence?.bytes ?? 0)) / BYTES_PER_WRITE,
  );

const ownerOf = ({ claim }: Result) => claim.project_id;

/** How a claim ended, and what its policy needs in order to say what follows. */
export interface Ending {
  outcome: Outcome;
  /** Undefined if the claim was not opened. */
  decrypted?: DecryptedClaim;
  response?: Response;
  /** The response as it is to be kept. */
  sealedResponse?: Buffer;
  pauseLaneUntil?: number;
  /** Nothing waits for its slot, and nothing follows from it. */
  mayWait?: boolean;
}

interface Parts {
  context: DelivererContext;
  db: Database;
  inFlight: ClaimsInFlight;
  withNextFetch: WithNextFetch;
  /** Called once for each claim, with no result if another deliverer's counts instead. */
  onEnded: (claim: Claim, result: Result | undefined) => void;
}

/** Calls `write` once, with a fetch for what follows these claims if there is one to make. */
export type WithNextFetch = (
  claims: Result['claim'][],
  write: (next?: LimitedFetch) => Promise<Completed>,
) => Promise<Completed>;

function decide({ clock, factory, policyFor }: Store, claim: Claim, current: CurrentVersion, ending: Ending): Result {
  const { outcome, decrypted, response, sealedResponse, pauseLaneUntil } = ending;
  const [policy, now] = [policyFor(claim), clock.now()];
  const settlement = settle(claim, current, outcome, now);
  const followUps = decrypted && claim.details ? policy.followUps?.(decrypted, settlement, response, now) : undefined;
  // The write drops the incident of a project without an alert URL, but is quicker without it.
  const mayAlert = !decrypted || decrypted.secrets.alert_url !== undefined;
  return {
    claim,
    current,
    settlement,
    followUps: followUps?.map((spec) => factory.build(claim.project_id, spec, provenanceOf(claim))) ?? [],
    consequence: decrypted && policy.consequence?.(decrypted, settlement, response),
    pauseLaneUntil,
    response: sealedResponse,
    incident: mayAlert ? failureOf(claim, settlement) : undefined,
  };
}

/** Writes results in batches. One that Postgres cannot take now is kept and tried again, and nothing is claimed meanwhile. */
export class Completer {
  readonly #parts: Parts;
  readonly #batchers = new Map<string, Batcher<Result, boolean>>();
  #gathering: Promise<void> | undefined;
  #hasGivenUp = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** It never rejects. */
  async complete(claim: Claim, ending: Ending): Promise<void> {
    const { context, onEnded } = this.#parts;
    if (ending.mayWait) await (this.#gathering ??= sleep(GATHER_MS).then(() => (this.#gathering = undefined)));
    const result = await this.#record(claim, ending).catch((error: unknown) => {
      const fields = { id: claim.id, error: describeError(error) };
      context.log.error(fields, 'A result was not recorded; the delivery will be repeated');
      return undefined;
    });
    if (result) context.store.policyFor(claim).settled?.(claim, result.settlement);
    onEnded(claim, result);
  }

  /** At the end of a shutdown. What is still unwritten is left for another deliverer to rescue. */
  giveUp(): void {
    this.#hasGivenUp = true;
  }

  /** Decides again each time that the row has changed, and gives up once the claim has passed to another deliverer. */
  async #record(claim: Claim, ending: Ending): Promise<Result | undefined> {
    const { context, db, inFlight } = this.#parts;
    let current: CurrentVersion | undefined = claim;
    while (current) {
      const result = decide(context.store, claim, current, ending);
      // After an upsert the row's callbacks and kept response are another call's, which may not see this attempt's.
      if (current.revision !== claim.revision) {
        result.response = undefined;
        if (isFinished(result.settlement.status))
          result.followUps = await this.#insist(() => callbacksOfReplaced(context.store, claim.id, result.settlement));
      }
      if (await this.#insist(() => this.#batcherFor(result).add(result))) return result;
      current = await this.#insist(() => readCurrentVersion(db, inFlight.delivererId, claim));
    }
    return undefined;
  }

  #batcherFor(result: Result): Batcher<Result, boolean> {
    const name = batchOf(result);
    let batcher = this.#batchers.get(name);
    if (batcher) return batcher;
    const flush = async (results: Result[]) => {
      const write = async (next?: LimitedFetch) => {
        const { keyring } = this.#parts.context.store;
        const completed = await complete(
          { db: this.#parts.db, keyring },
          this.#parts.inFlight.delivererId,
          results,
          next,
        );
        this.#parts.context.notify(completed.wakeups);
        return completed;
      };
      if (!allowsNextFetch(results)) return (await write()).written;
      return (
        await this.#parts.withNextFetch(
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
      if (this.#parts.inFlight.unwritten++ === 0)
        this.#parts.context.log.error({ error: describeError(error) }, 'Results cannot be recorded for now');
      try {
        while (error instanceof StoreUnavailable && !this.#hasGivenUp) {
          await sleep(RETRY_MS);
          try {
            return await ask();
          } catch (next) {
            error = next;
          }
        }
        this.#parts.inFlight.mayHaveLostClaims = true;
        throw error;
      } finally {
        this.#parts.inFlight.unwritten--;
      }
    });
  }
}
