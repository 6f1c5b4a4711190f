import type { Claim } from '@sendwell/core/delivery/claim';
import { type Exchange, isOutage } from '@sendwell/core/delivery/exchange';
import { sealResponse } from '@sendwell/core/delivery/kept-response';
import type { DecryptedClaim, Policy } from '@sendwell/core/delivery/policy';
import { readRetryAfter } from '@sendwell/core/delivery/retry-after';
import { EXPIRED, type Outcome } from '@sendwell/core/delivery/settle';
import { describeError } from '@sendwell/core/errors';
import { UnknownKeyError } from '@sendwell/core/keyring';
import { SECOND } from '@sendwell/core/time';
import { throttledLog, type ThrottledLog } from '@sendwell/runtime/log';
import { StoreUnavailable } from '@sendwell/store/db/errors';
import type { Completer, Ending } from '../complete/completer.ts';
import type { DelivererContext } from '../context.ts';
import type { Observation } from '../dispatch/destination.ts';
import type { Dispatcher, Running } from '../dispatch/dispatcher.ts';
import type { CircuitSync } from '../maintenance/circuit-sync.ts';
import { endAttemptSpan, startAttemptSpan } from './attempt-span.ts';
import type { HttpSender } from './http/sender.ts';
import { BYTES_TO_READ, keepResponse } from './keep-response.ts';
import { claimOpener } from './open-claim.ts';
import { outcomeOf, secretsOf, verdictOf } from './outcome.ts';

/** How long a claim waits when this deliverer lacks what it takes to send it. Another may have it. */
const UNABLE_PAUSE_MS = 5 * SECOND;
/** How long a claim waits after a local fault, such as a lack of file descriptors. */
const LOCAL_FAULT_PAUSE_MS = SECOND;
/** How long a claim waits when no OAuth2 token can be had. If many do, the circuit opens and holds them all. */
const NO_TOKEN_PAUSE_MS = 2 * SECOND;

const isLastRetry = ({ attempts_made, max_attempts }: Claim) => attempts_made > 0 && attempts_made + 1 >= max_attempts;

function observationOf(policy: Policy, { response, failure }: Exchange, now: number): Observation {
  if (!response) return { error: failure.message, isOutage: isOutage(failure) };
  const { status, headers } = response;
  if (status !== 429) return { status };
  // To the dispatcher, a 500 is the failure of one request.
  if (policy.refusesOnlyThis?.(response)) return { status: 500 };
  return { status, retryAfterMs: readRetryAfter(headers['retry-after'], now).retry_after_delay_ms ?? undefined };
}

interface Parts {
  context: DelivererContext;
  dispatcher: Dispatcher;
  circuits: CircuitSync;
  sender: HttpSender;
  completer: Completer;
  onError: (error: unknown) => void;
}

/**
 * Takes a claim to its end: prepare, send, judge, complete. Its promises never reject.
 *
 * Deliverers read each other's circuits only once a second, and quick retries could all be spent in that time. So a circuit
 * is stored as soon as it opens, and a last retry first asks whether one has.
 */
export class Executor {
  readonly #parts: Parts;
  readonly #open: (claim: Claim) => Promise<DecryptedClaim>;
  readonly #complain: ThrottledLog;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#open = claimOpener(parts.context.store);
    this.#complain = throttledLog(parts.context.log, UNABLE_PAUSE_MS);
  }

  async deliver(running: Running<Claim>): Promise<void> {
    const { circuits, completer, onError } = this.#parts;
    const { claim, reservation } = running;
    if (reservation.purpose === 'work' && isLastRetry(claim)) {
      await circuits.readNow().catch(onError);
      if (reservation.lane.destination.circuit.isOpen) return this.conclude(claim, { type: 'handed-back' });
    }
    await completer.complete(claim, await this.#attempt(running).catch((error: unknown) => this.#unable(claim, error)));
  }

  /** Ends a claim without sending it. Only one with `details` can have follow-ups, which need it opened. */
  async conclude(claim: Claim, outcome: Outcome): Promise<void> {
    let ending: Ending = { outcome };
    try {
      if (claim.details) ending.decrypted = await this.#open(claim);
    } catch (error) {
      ending = this.#unable(claim, error);
    }
    await this.#parts.completer.complete(claim, ending);
  }

  async #attempt(running: Running<Claim>): Promise<Ending> {
    const { context, dispatcher, circuits, sender, onError } = this.#parts;
    const { clock, keyring, policyFor } = context.store;
    const { claim, reservation } = running;
    const policy = policyFor(claim);
    const decrypted = await this.#open(claim);
    const span = context.tracer && startAttemptSpan(context.tracer, claim);
    decrypted.trace = span?.context;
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
    if (span) endAttemptSpan(span, { policy, prepared, exchange, verdict });
    // Waits count from the end of a failure, so it takes the latest that the database's clock can show.
    const finished_at = Math.max(started_at, verdict.type === 'success' ? clock.now() : clock.latest());
    if (exchange.failure?.type === 'aborted')
      return { decrypted, outcome: { type: 'handed-back', interrupted: { started_at, finished_at } } };
    if (exchange.failure?.type === 'local') {
      const fields = { id: claim.id, error: exchange.failure.message };
      this.#complain('warn', fields, 'A delivery cannot be sent from here; it waits and spends no attempt');
      return { decrypted, outcome: { type: 'handed-back', resumeAt: finished_at + LOCAL_FAULT_PAUSE_MS } };
    }

    const { circuit } = reservation.lane.destination;
    const wasOpen = circuit.isOpen;
    const pauseMs = dispatcher.observe(running, observationOf(policy, exchange, finished_at), performance.now());
    if (circuit.isOpen && !wasOpen) circuits.reportNow().catch(onError);

    if (exchange.failure?.type === 'no-token')
      return { decrypted, outcome: { type: 'handed-back', resumeAt: finished_at + NO_TOKEN_PAUSE_MS } };
    // A probe that never connected sent nothing, so it spends no attempt.
    const isProbe = reservation.purpose === 'probe' || reservation.purpose === 'explore';
    if (isProbe && exchange.failure?.type === 'unreachable') return { decrypted, outcome: { type: 'handed-back' } };
    const kept = keepsResponse && exchange.response && keepResponse(exchange.response, prepared);
    if (kept) decrypted.keptResponse = kept;
    return {
      decrypted,
      response: exchange.response,
      sealedResponse: kept ? sealResponse(keyring, claim.project_id, kept) : undefined,
      mayWait: verdict.type === 'success' && !claim.details && !dispatcher.needsSlotOf(running, performance.now()),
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
}
