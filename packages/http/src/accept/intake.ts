import { MIB } from '@sendwell/core/bytes';
import type { DeliverySpec, NewDelivery } from '@sendwell/core/delivery/factory';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { conflict } from '@sendwell/core/errors';
import type { WakeupPublisher } from '@sendwell/queue/wakeups';
import { Batcher } from '@sendwell/runtime/batcher';
import type { FairTurns } from '@sendwell/runtime/fair-turns';
import { StoreUnavailable, violates } from '@sendwell/store/db/errors';
import { type ApiResponse, usedKeys } from '@sendwell/store/db/idempotency';
import type { Store } from '@sendwell/store/db/store';
import { type AcceptCall, acceptCalls } from '@sendwell/store/deliveries/accept';
import { SharedInserts } from '@sendwell/store/deliveries/shared-inserts';
import { measureUnfinished } from '@sendwell/store/engine/unfinished';
import { isOverPlan, isOverUnfinished, planLimitError } from '@sendwell/store/projects/usage';
import { Announcer } from './announcer.ts';

const SEALS_PER_TURN = 200;
const ROWS_PER_WRITE = 1000;
const BYTES_PER_WRITE = 8 * MIB;
/** Calls that fill more than this part of a write have a batcher of their own, so that small ones do not wait for them. */
const LARGE_CALL = 1 / 4;
/** The announcer takes the commits that projects share for those of one more project. */
const SHARED = '';

export type AcceptListener = (deliveries: AcceptCall['deliveries']) => void;

const weigh = (call: AcceptCall) =>
  [...call.deliveries, ...(call.bodies?.rows ?? [])].reduce(
    (weight, each) => weight + 1 / ROWS_PER_WRITE + each.payload.length / BYTES_PER_WRITE,
    0,
  );

const batcherOf = (projectId: string, call: AcceptCall) =>
  weigh(call) > LARGE_CALL ? `${projectId} large` : projectId;

const keyHashesOf = ({ idempotency, itemKeys = [] }: AcceptCall) =>
  [idempotency ?? [], itemKeys].flat().map((key) => key.key_hash);

/** Commits what callers hand in. Each project has its own batchers, so that neither its bursts nor its errors touch another's. */
export class Intake {
  readonly #store: Store;
  readonly #sharedInserts: SharedInserts;
  readonly #announcer: Announcer;
  readonly #turns: FairTurns;
  readonly #onAccepted: AcceptListener | undefined;
  readonly #batchers = new Map<string, Batcher<AcceptCall, ApiResponse | undefined>>();

  constructor(store: Store, wakeups: WakeupPublisher, turns: FairTurns, onAccepted?: AcceptListener) {
    this.#store = store;
    this.#announcer = new Announcer((each) => wakeups.publish(each));
    this.#sharedInserts = new SharedInserts(store.db, (...committed) => this.#announcer.announce(SHARED, ...committed));
    this.#turns = turns;
    this.#onAccepted = onAccepted;
  }

  /** Seals a call's deliveries in order, and lets other calls be served in between. */
  async build(projectId: string, specs: Iterable<DeliverySpec>): Promise<NewDelivery[]> {
    const deliveries: NewDelivery[] = [];
    for (const spec of specs) {
      if (deliveries.length % SEALS_PER_TURN === SEALS_PER_TURN - 1) await this.#turns.wait(projectId);
      deliveries.push(this.#store.factory.build(projectId, spec));
    }
    return deliveries;
  }

  /** Resolves once the deliveries are committed. A repeat is refused, and the route then gives its first answer. */
  async accept(projectId: string, call: AcceptCall): Promise<ApiResponse> {
    try {
      const name = batcherOf(projectId, call);
      const response = await (this.#batchers.get(name) ?? this.#createBatcher(name, projectId)).add(call);
      if (response) return response;
      throw conflict('This Idempotency-Key is already in use');
    } catch (error) {
      if (!isOverPlan(error)) throw error;
      throw await planLimitError(this.#store.db, projectId, call.deliveries.length, this.#store.clock.now());
    }
  }

  /** Makes committed deliveries known to the deliverers and to the metrics. `source` is a project, or one of its batchers. */
  announce(source: string, wakeups: Wakeups, deliveries: NewDelivery[]): void {
    this.#announcer.announce(source, wakeups, deliveries);
    this.#onAccepted?.(deliveries);
  }

  async #write(projectId: string, calls: AcceptCall[], mayRecount = true): Promise<(ApiResponse | undefined)[]> {
    try {
      const { responses, wakeups } = await acceptCalls(this.#store, this.#sharedInserts, projectId, calls);
      this.announce(
        calls[0] ? batcherOf(projectId, calls[0]) : projectId,
        wakeups,
        calls.flatMap((call) => call.deliveries),
      );
      return responses;
    } catch (error) {
      if (mayRecount && isOverUnfinished(error)) {
        // Work may have finished since it was last counted.
        const wanted = calls.reduce((sum, call) => sum + call.deliveries.length, 0);
        const room = await measureUnfinished(this.#store.db, projectId, wanted, this.#store.clock.now());
        if (!room || room.used < room.limit) return this.#write(projectId, calls, false);
      }
      if (!violates(error, 'idempotency_record_pkey')) throw error;
      // After an outage most calls are repeats. One read sets them all aside, where splitting the batch would take many.
      const used = await usedKeys(this.#store.db, projectId, calls.flatMap(keyHashesOf));
      const isFirst = (call: AcceptCall) => !keyHashesOf(call).some((keyHash) => used.has(keyHash));
      if (used.size === 0) throw error;
      const responses = await this.#write(projectId, calls.filter(isFirst));
      return calls.map((call) => (isFirst(call) ? responses.shift() : undefined));
    }
  }

  #createBatcher(name: string, projectId: string): Batcher<AcceptCall, ApiResponse | undefined> {
    const batcher = new Batcher<AcceptCall, ApiResponse | undefined>({
      weigh,
      // One tenant's flood of events must not keep the project's other calls waiting.
      ownerOf: ({ deliveries }) => deliveries[0]?.tenant ?? '',
      blamesItems: (error) => !(error instanceof StoreUnavailable),
      onIdle: () => this.#batchers.delete(name),
      flush: (calls) => this.#write(projectId, calls),
    });
    this.#batchers.set(name, batcher);
    return batcher;
  }
}
