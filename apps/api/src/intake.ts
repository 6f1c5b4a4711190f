import { Batcher } from '@sendwell/core/batcher';
import { MIB } from '@sendwell/core/fields';
import type { WakeupPublisher } from '@sendwell/queue/wakeups';
import { type AcceptCall, acceptCalls } from '@sendwell/store/deliveries/accept';
import { StoreUnavailable } from '@sendwell/store/errors';
import type { Store } from '@sendwell/store/open';
import { isOverPlan, monthlyLimitRefusal } from '@sendwell/store/projects/usage';
import type { Answer } from '@sendwell/store/receipts';

const ROWS_PER_WRITE = 1000;
const BYTES_PER_WRITE = 8 * MIB;

export type AcceptListener = (deliveries: AcceptCall['deliveries']) => void;

const weigh = (call: AcceptCall) =>
  call.deliveries.reduce((weight, each) => weight + 1 / ROWS_PER_WRITE + each.payload.length / BYTES_PER_WRITE, 0);

/** Commits what callers hand in. Each project has its own batcher, so that neither its bursts nor its errors touch another's. */
export class Intake {
  readonly #store: Store;
  readonly #wakeups: WakeupPublisher;
  readonly #onAccepted: AcceptListener | undefined;
  readonly #batchers = new Map<string, Batcher<AcceptCall, Answer>>();

  constructor(store: Store, wakeups: WakeupPublisher, onAccepted?: AcceptListener) {
    this.#store = store;
    this.#wakeups = wakeups;
    this.#onAccepted = onAccepted;
  }

  /** Resolves once the deliveries are committed. */
  async accept(projectId: string, call: AcceptCall): Promise<Answer> {
    try {
      return await (this.#batchers.get(projectId) ?? this.#createBatcher(projectId)).add(call);
    } catch (error) {
      if (!isOverPlan(error)) throw error;
      throw await monthlyLimitRefusal(this.#store.db, projectId, call.deliveries.length, this.#store.clock.now());
    }
  }

  #createBatcher(projectId: string): Batcher<AcceptCall, Answer> {
    const batcher = new Batcher<AcceptCall, Answer>({
      weigh,
      blamesItems: (error) => !(error instanceof StoreUnavailable),
      onIdle: () => this.#batchers.delete(projectId),
      flush: async (calls) => {
        const { answers, wakeups } = await acceptCalls(this.#store, projectId, calls);
        this.#wakeups.publish(wakeups);
        for (const call of calls) this.#onAccepted?.(call.deliveries);
        return answers;
      },
    });
    this.#batchers.set(projectId, batcher);
    return batcher;
  }
}
