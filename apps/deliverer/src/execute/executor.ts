import type { Claim } from '@sendwell/core/delivery/claim';
import type { Kind } from '@sendwell/core/delivery/model';
import { EXPIRED, type Outcome, type Settlement } from '@sendwell/core/delivery/settle';
import { describeError } from '@sendwell/core/errors';
import { UnknownKeyError } from '@sendwell/core/keyring';
import { throttledLog, type ThrottledLog } from '@sendwell/core/log';
import { SECOND } from '@sendwell/core/time';
import { StoreUnavailable } from '@sendwell/store/errors';
import type { DelivererContext } from '../context.ts';
import type { Destinations } from '../gate/destinations.ts';
import type { Admitted } from '../gate/gate.ts';
import { outcomeOf, secretsOf } from './outcome.ts';
import { Decrypter } from './decrypter.ts';
import type { DecryptedClaim, Policy } from './policies/policy.ts';
import type { Recorder } from '../recorder.ts';
import type { Response } from './http/exchange.ts';
import type { Sender } from './http/sender.ts';

/** How long a claim waits when this deliverer lacks what it takes to send it. Another may have it. */
const UNABLE_PAUSE_MS = 5 * SECOND;
/** How long a claim waits after a local fault, such as a lack of file descriptors. */
const LOCAL_FAULT_PAUSE_MS = SECOND;

interface Ending {
  outcome: Outcome;
  decrypted?: DecryptedClaim;
  response?: Response;
}

export interface ExecutorParts {
  context: DelivererContext;
  policies: Record<Kind, Policy>;
  sender: Sender;
  recorder: Recorder;
  destinations: Destinations;
  /** Called once for each claim, with no settlement if its result did not count. */
  onSettled: (claim: Claim, settlement: Settlement | undefined) => void;
}

/** Takes a claim to its end: prepare, send, judge, record. Its promises never reject. */
export class Executor {
  readonly #parts: ExecutorParts;
  readonly #decrypter: Decrypter;
  readonly #complain: ThrottledLog;

  constructor(parts: ExecutorParts) {
    this.#parts = parts;
    this.#complain = throttledLog(parts.context.log, UNABLE_PAUSE_MS);
    this.#decrypter = new Decrypter(parts.context.store);
  }

  async deliver(admitted: Admitted): Promise<void> {
    const ending = await this.#attempt(admitted).catch((error: unknown) => this.#unable(admitted.claim, error));
    await this.#record(admitted.claim, ending);
  }

  /** Ends a claim without sending it. */
  async conclude(claim: Claim, outcome: Outcome): Promise<void> {
    const opening = claim.details ? this.#decrypter.open(claim) : Promise.resolve(undefined);
    await this.#record(
      claim,
      await opening.then(
        (decrypted) => ({ outcome, decrypted }),
        (error: unknown) => this.#unable(claim, error),
      ),
    );
  }

  async #attempt({ claim, destination, probe }: Admitted): Promise<Ending> {
    const { context, policies, sender, destinations } = this.#parts;
    const policy = policies[claim.kind];
    const decrypted = await this.#decrypter.open(claim);
    const prepared = await policy.prepare(decrypted, context.store.clock.now());
    if ('reason' in prepared) return { decrypted, outcome: { type: 'abandoned', ...prepared } };
    const started_at = context.store.clock.now();
    if (claim.expires_at !== null && started_at > claim.expires_at) return { decrypted, outcome: EXPIRED };

    const keepBytes = (status: number) => {
      const needed = policy.responseBytes?.(decrypted) ?? 0;
      // Past the excerpt by the longest escaped secret, so that an echo across the cut is still found.
      return status < 300
        ? needed
        : Math.max(needed, policy.excerptBytes + 3 * Math.max(0, ...secretsOf(prepared).map((each) => each.length)));
    };
    const { url, method, headers, body } = prepared;
    const exchange = await sender.send({ url, method, headers, body, timeoutMs: claim.timeout_ms, keepBytes });
    const finished_at = Math.max(started_at, context.store.clock.now());
    if (exchange.failure?.type === 'aborted') return { decrypted, outcome: { type: 'handed-back' } };
    if (exchange.failure?.type === 'local') {
      const fields = { id: claim.id, error: exchange.failure.message };
      this.#complain('warn', fields, 'A delivery cannot be sent from here; it waits and spends no attempt');
      return { decrypted, outcome: { type: 'handed-back', resumeAt: finished_at + LOCAL_FAULT_PAUSE_MS } };
    }
    destinations.observe(destination, claim.id, exchange);
    // A probe that never connected sent nothing, so holding spends no attempt of anyone's.
    if (probe && exchange.failure?.type === 'unreachable') return { decrypted, outcome: { type: 'handed-back' } };
    return {
      decrypted,
      response: exchange.response,
      outcome: outcomeOf({ policy, decrypted, prepared, exchange, started_at, finished_at }),
    };
  }

  #unable(claim: Claim, error: unknown): Ending {
    const level = error instanceof UnknownKeyError || error instanceof StoreUnavailable ? 'warn' : 'error';
    const fields = { id: claim.id, error: describeError(error) };
    this.#complain(level, fields, 'A delivery cannot be prepared; it waits and spends no attempt');
    return { outcome: { type: 'handed-back', resumeAt: this.#parts.context.store.clock.now() + UNABLE_PAUSE_MS } };
  }

  async #record(claim: Claim, { outcome, decrypted, response }: Ending): Promise<void> {
    const { context, policies, recorder, onSettled } = this.#parts;
    const followUps = (settlement: Settlement) => {
      const specs =
        claim.details &&
        decrypted &&
        policies[claim.kind].followUps?.(decrypted, settlement, response, context.store.clock.now());
      return Array.isArray(specs) ? specs.map((spec) => context.store.factory.build(claim.project_id, spec)) : [];
    };
    const settlement = await recorder.record(claim, outcome, followUps).catch((error: unknown) => {
      context.log.error(
        { id: claim.id, error: describeError(error) },
        'A result was not recorded; the delivery will be repeated',
      );
      return undefined;
    });
    onSettled(claim, settlement);
  }
}
