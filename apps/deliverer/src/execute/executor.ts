import type { Claim } from '@sendwell/core/delivery/claim';
import { type Exchange, isOutage, type Response } from '@sendwell/core/delivery/exchange';
import { sealResponse } from '@sendwell/core/delivery/kept-response';
import type { DecryptedClaim, Policy } from '@sendwell/core/delivery/policy';
import { readRetryAfter } from '@sendwell/core/delivery/retry-after';
import { EXPIRED, type Outcome, type Settlement } from '@sendwell/core/delivery/settle';
import { describeError } from '@sendwell/core/errors';
import { UnknownKeyError } from '@sendwell/core/keyring';
import { SECOND } from '@sendwell/core/time';
import { throttledLog, type ThrottledLog } from '@sendwell/runtime/log';
import { StoreUnavailable } from '@sendwell/store/db/errors';
import type { Result } from '@sendwell/store/engine/complete';
import type { Completer } from '../complete/completer.ts';
import type { DelivererContext } from '../context.ts';
import type { Observation } from '../dispatch/destination.ts';
import { Decrypter } from './decrypter.ts';
import type { HttpSender } from './http/sender.ts';
import { BYTES_TO_READ, keepResponse } from './keep-response.ts';
import { outcomeOf, secretsOf, verdictOf } from './outcome.ts';

/** How long a claim waits when this deliverer lacks what it takes to send it. Another may have it. */
const UNABLE_PAUSE_MS = 5 * SECOND;
/** How long a claim waits after a local fault, such as a lack of file descriptors. */
const LOCAL_FAULT_PAUSE_MS = SECOND;
/** How long a claim waits when no OAuth2 token can be had. If many do, the circuit opens and holds them all. */
const NO_TOKEN_PAUSE_MS = 2 * SECOND;

interface Ending {
  outcome: Outcome;
  decrypted?: DecryptedClaim;
  response?: Response;
  sealedResponse?: Buffer;
  pauseLaneUntil?: number;
}

/** An attempt's link to the dispatcher. */
export interface Dispatched {
  /** Whether it only tests an open circuit. */
  isProbe: boolean;
  /** Returns for how long the claim's queue has to leave the destination alone, if at all. */
  observe(observation: Observation): number | undefined;
}

function observationOf(policy: Policy, { response, failure }: Exchange, now: number): Observation {
  if (!response) return { error: failure.message, isOutage: isOutage(failure) };
  const { status, headers } = response;
  if (status !== 429) return { status };
  // To the dispatcher, a 500 is the failure of one request.
  if (policy.refusesOnlyThis?.(response)) return { status: 500 };
  return { status, retryAfterMs: readRetryAfter(headers['retry-after'], now).retry_after_delay_ms ?? undefined };
}

export interface ExecutorParts {
  context: DelivererContext;
  sender: HttpSender;
  completer: Completer;
  /** Called once for each claim, with no result if another deliverer's counts instead. */
  onEnded: (claim: Claim, result: Result | undefined) => void;
}

/** Takes a claim to its end: prepare, send, judge, complete. Its promises never reject. */
export class Executor {
  readonly #parts: ExecutorParts;
  readonly #decrypter: Decrypter;
  readonly #complain: ThrottledLog;

  constructor(parts: ExecutorParts) {
    this.#parts = parts;
    this.#complain = throttledLog(parts.context.log, UNABLE_PAUSE_MS);
    this.#decrypter = new Decrypter(parts.context.store);
  }

  async deliver(claim: Claim, dispatched: Dispatched): Promise<void> {
    const ending = await this.#attempt(claim, dispatched).catch((error: unknown) => this.#unable(claim, error));
    await this.#complete(claim, ending);
  }

  /** Ends a claim without sending it. */
  async conclude(claim: Claim, outcome: Outcome): Promise<void> {
    const opening = claim.details ? this.#decrypter.open(claim) : Promise.resolve(undefined);
    await this.#complete(
      claim,
      await opening.then(
        (decrypted) => ({ outcome, decrypted }),
        (error: unknown) => this.#unable(claim, error),
      ),
    );
  }

  async #attempt(claim: Claim, dispatched: Dispatched): Promise<Ending> {
    const { context, sender } = this.#parts;
    const { clock, keyring, policyFor } = context.store;
    const policy = policyFor(claim);
    const decrypted = await this.#decrypter.open(claim);
    const preparation = await policy.prepare(decrypted, clock.now());
    if ('end' in preparation) return { decrypted, outcome: preparation.end };
    const prepared = preparation.send;
    const started_at = clock.now();
    if (claim.expires_at !== null && started_at > claim.expires_at) return { decrypted, outcome: EXPIRED };

    const keepsResponse = policy.keepsResponse?.(decrypted);
    const keepBytes = (status: number) => {
      const needed = Math.max(policy.responseBytes?.(decrypted) ?? 0, keepsResponse ? BYTES_TO_READ : 0);
      // Past the excerpt by the longest escaped secret, so that an echo across the cut is still found.
      return status < 300
        ? needed
        : Math.max(needed, policy.excerptBytes + 3 * Math.max(0, ...secretsOf(prepared).map((each) => each.length)));
    };
    const { url, method, headers, body } = prepared;
    const outgoing = { url, method, headers, body, timeoutMs: claim.timeout_ms, keepBytes };
    const exchange = await (prepared.exchange?.(outgoing, sender) ?? sender.send(outgoing));
    const verdict = verdictOf(policy, decrypted, exchange);
    // Waits count from the end of a failure, so it takes the latest that the database's clock can show.
    const finished_at = Math.max(started_at, verdict.type === 'success' ? clock.now() : clock.latest());
    if (exchange.failure?.type === 'aborted')
      return { decrypted, outcome: { type: 'handed-back', interrupted: { started_at, finished_at } } };
    if (exchange.failure?.type === 'local') {
      const fields = { id: claim.id, error: exchange.failure.message };
      this.#complain('warn', fields, 'A delivery cannot be sent from here; it waits and spends no attempt');
      return { decrypted, outcome: { type: 'handed-back', resumeAt: finished_at + LOCAL_FAULT_PAUSE_MS } };
    }
    const pauseMs = dispatched.observe(observationOf(policy, exchange, finished_at));
    if (exchange.failure?.type === 'no-token')
      return { decrypted, outcome: { type: 'handed-back', resumeAt: finished_at + NO_TOKEN_PAUSE_MS } };
    // A probe that never connected sent nothing, so it spends no attempt.
    if (dispatched.isProbe && exchange.failure?.type === 'unreachable')
      return { decrypted, outcome: { type: 'handed-back' } };
    const kept = keepsResponse && exchange.response && keepResponse(exchange.response, prepared);
    if (kept) decrypted.keptResponse = kept;
    return {
      decrypted,
      response: exchange.response,
      sealedResponse: kept ? sealResponse(keyring, claim.project_id, kept) : undefined,
      pauseLaneUntil: pauseMs && finished_at + pauseMs,
      outcome: outcomeOf({ policy, decrypted, prepared, exchange, verdict, started_at, finished_at }),
    };
  }

  #unable(claim: Claim, error: unknown): Ending {
    const level = error instanceof UnknownKeyError || error instanceof StoreUnavailable ? 'warn' : 'error';
    const fields = { id: claim.id, error: describeError(error) };
    this.#complain(level, fields, 'A delivery cannot be prepared; it waits and spends no attempt');
    return { outcome: { type: 'handed-back', resumeAt: this.#parts.context.store.clock.now() + UNABLE_PAUSE_MS } };
  }

  async #complete(
    claim: Claim,
    { outcome, decrypted, response, sealedResponse, pauseLaneUntil }: Ending,
  ): Promise<void> {
    const { context, completer, onEnded } = this.#parts;
    const policy = context.store.policyFor(claim);
    const followUps = (settlement: Settlement) => {
      const specs =
        claim.details && decrypted && policy.followUps?.(decrypted, settlement, response, context.store.clock.now());
      return Array.isArray(specs) ? specs.map((spec) => context.store.factory.build(claim.project_id, spec)) : [];
    };
    const raisesAlert = outcome.type !== 'succeeded' && (await this.#decrypter.mayHaveAlertUrl(claim));
    const consequence = (settlement: Settlement) => decrypted && policy.consequence?.(decrypted, settlement, response);
    const ending = { outcome, followUps, consequence, pauseLaneUntil, response: sealedResponse, raisesAlert };
    const result = await completer.complete(claim, ending).catch((error: unknown) => {
      context.log.error(
        { id: claim.id, error: describeError(error) },
        'A result was not recorded; the delivery will be repeated',
      );
      return undefined;
    });
    if (result) policy.settled?.(claim, result.settlement);
    onEnded(claim, result);
  }
}
