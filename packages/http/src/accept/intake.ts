import { MIB } from '@sendwell/core/bytes';
import type { DeliverySpec, NewDelivery } from '@sendwell/core/delivery/factory';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { conflict } from '@sendwell/core/errors';
import { SECOND } from '@sendwell/core/time';
import type { WakeupPublisher } from '@sendwell/queue/wakeups';
import { Batcher, namedBatchers } from '@sendwell/runtime/batcher';
import type { FairTurns } from '@sendwell/runtime/fair-turns';
import { isLockTimeout, StoreUnavailable, violates } from '@sendwell/store/db/errors';
import { type ApiResponse, usedKeys } from '@sendwell/store/db/idempotency';
import type { Store } from '@sendwell/store/db/store';
import { type AcceptCall, acceptCalls, readsFirst } from '@sendwell/store/deliveries/accept';
import { isOverPlan, planLimitError, withRecount } from '@sendwell/store/projects/usage';
import { LRUCache } from 'lru-cache';
import { Announcer } from './announcer.ts';
import type { Creator } from './provenance.ts';

const SEALS_PER_TURN = 200;
const ROWS_PER_WRITE = 1000;
const BYTES_PER_WRITE = 8 * MIB;
/** Calls that fill more than this part of a write have a batcher of their own, so that small ones do not wait for them. */
const LARGE_CALL = 1 / 4;
/** Calls up to this size share their commit with other projects', since a commit costs as much as thirty rows. */
const TINY_CALL = 1 / 32;
const SHARED_WRITE = 1 / 4;
/** The longest that a lock of one project can hold up a shared commit. */
const LOCK_WAIT_MS = 100;
/** After a refusal, as for its plan or for a repeat, a project stays out of shared commits for this long. */
const APART_MS = 10 * SECOND;

export type AcceptListener = (deliveries: AcceptCall['deliveries']) => void;

interface ProjectCall extends AcceptCall {
  projectId: string;
  weight: number;
}

const weigh = (call: AcceptCall) =>
  [...call.deliveries, ...(call.bodies?.rows ?? [])].reduce(
    (weight, each) => weight + 1 / ROWS_PER_WRITE + each.payload.length / BYTES_PER_WRITE,
    0,
  );

/** One tenant's flood must not keep the other calls waiting. */
const ownerOf = ({ projectId, deliveries }: ProjectCall) => `${projectId} ${deliveries[0]?.tenant}`;

const keyHashesOf = ({ idempotency, itemKeys = [] }: AcceptCall) =>
  [idempotency ?? [], itemKeys].flat().map((key) => key.key_hash);

export interface IntakeParts {
  store: Store;
  wakeups: WakeupPublisher;
  turns: FairTurns;
  onAccepted?: AcceptListener;
}

/**
 * Commits what callers hand in. Tiny calls first try a commit that all projects share. If that is refused or meets a lock,
 * each goes on to its project's own batcher, so no project fails or waits for another's sake.
 */
export class Intake {
  readonly #parts: IntakeParts;
  readonly #announcer: Announcer;
  readonly #apart = new LRUCache<string, true>({ max: 10_000, ttl: APART_MS });
  readonly #shared = new Batcher<ProjectCall, ApiResponse | undefined>({
    weigh: ({ weight }) => weight / SHARED_WRITE,
    ownerOf,
    flush: (calls) =>
      this.#commit('shared', calls, LOCK_WAIT_MS).catch((error: unknown) => {
        // This one may have committed, and so must not be repeated.
        if (error instanceof StoreUnavailable && !isLockTimeout(error)) throw error;
        return [];
      }),
  });
  readonly #addToOwn = namedBatchers<ProjectCall, ApiResponse | undefined>((name) => ({
    weigh: ({ weight }) => weight,
    ownerOf,
    blamesItems: (error) => !(error instanceof StoreUnavailable),
    flush: (calls) => this.#commitOwn(name, calls),
  }));

  constructor(parts: IntakeParts) {
    this.#parts = parts;
    this.#announcer = new Announcer((each) => parts.wakeups.publish(each));
  }

  /** Seals a call's deliveries in order, and lets other calls be served in between. */
  async build({ project, provenance }: Creator, specs: Iterable<DeliverySpec>): Promise<NewDelivery[]> {
    const deliveries: NewDelivery[] = [];
    for (const spec of specs) {
      if (deliveries.length % SEALS_PER_TURN === SEALS_PER_TURN - 1) await this.#parts.turns.wait(project.id);
      deliveries.push(this.#parts.store.factory.build(project.id, spec, provenance(spec.trace)));
    }
    return deliveries;
  }

  /** Resolves once the deliveries are committed. A repeat is refused, and the route then gives its first answer. */
  async accept(projectId: string, given: AcceptCall): Promise<ApiResponse> {
    const call = { ...given, projectId, weight: weigh(given) };
    const mayShare = call.weight <= TINY_CALL && !readsFirst(call) && !this.#apart.has(projectId);
    try {
      const response =
        (mayShare && (await this.#shared.add(call))) ||
        (await this.#addToOwn(call.weight > LARGE_CALL ? `${projectId} large` : projectId, call));
      if (response) return response;
      throw conflict('This Idempotency-Key is already in use');
    } catch (error) {
      if (!isOverPlan(error)) throw error;
      const { db, clock } = this.#parts.store;
      throw await planLimitError(db, projectId, call.deliveries.length, clock.now());
    }
  }

  /** Makes committed deliveries known to the deliverers and to the metrics. `source` names the batcher that they came through. */
  announce(source: string, wakeups: Wakeups, deliveries: NewDelivery[]): void {
    this.#announcer.announce(source, wakeups, deliveries);
    this.#parts.onAccepted?.(deliveries);
  }

  async #commit(source: string, calls: AcceptCall[], lockWaitMs?: number): Promise<ApiResponse[]> {
    const { db, keyring } = this.#parts.store;
    const { responses, wakeups } = await acceptCalls(db, keyring, calls, lockWaitMs);
    this.announce(
      source,
      wakeups,
      calls.flatMap((call) => call.deliveries),
    );
    return responses;
  }

  async #commitOwn(name: string, calls: ProjectCall[]): Promise<(ApiResponse | undefined)[]> {
    if (!calls[0]) return [];
    const [{ store }, { projectId }] = [this.#parts, calls[0]];
    const wanted = calls.reduce((sum, call) => sum + call.deliveries.length, 0);
    try {
      return await withRecount(store, projectId, wanted, () => this.#commit(name, calls));
    } catch (error) {
      if (!calls.every(readsFirst)) this.#apart.set(projectId, true);
      if (!violates(error, 'idempotency_record_pkey')) throw error;
      // After an outage most calls are repeats. One read sets them all aside, where splitting the batch would take many.
      const used = await usedKeys(store.db, projectId, calls.flatMap(keyHashesOf));
      const isFirst = (call: AcceptCall) => !keyHashesOf(call).some((keyHash) => used.has(keyHash));
      if (used.size === 0) throw error;
      const responses = await this.#commitOwn(name, calls.filter(isFirst));
      return calls.map((call) => (isFirst(call) ? responses.shift() : undefined));
    }
  }
}
