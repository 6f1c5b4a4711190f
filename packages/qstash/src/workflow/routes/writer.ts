import { MIB } from '@sendwell/core/bytes';
import { MAX_BATCH_REQUESTS } from '@sendwell/core/requests/input';
import type { ApiContext } from '@sendwell/http/context';
import { Batcher } from '@sendwell/runtime/batcher';
import { StoreUnavailable } from '@sendwell/store/db/errors';
import { answerOnce, type ApiResponse, type Idempotency } from '@sendwell/store/db/idempotency';
import type { Sql } from '@sendwell/store/db/sql';
import { measureUnfinished } from '@sendwell/store/engine/unfinished';
import { isOverPlan, isOverUnfinished, planLimitError } from '@sendwell/store/projects/usage';
import { Changes, lockRuns } from '../store/changes.ts';

export const RUNS_PER_WRITE = 500;
export const BYTES_PER_WRITE = 8 * MIB;

/** One caller's change to a project's runs. It is committed whole or not at all. */
export interface Write<Result = unknown> {
  /** The runs that it concerns, which are read together with those of other callers. */
  names?: string[];
  ids?: string[];
  /** About how much it will store. */
  bytes?: number;
  /** It may run more than once. Return an expected error for `write` to throw: a throw here reruns the whole batch. */
  apply(changes: Changes, sql: Sql): Promise<Result>;
}

const weigh = ({ names = [], ids = [], bytes = 0 }: Write) =>
  (names.length + ids.length) / RUNS_PER_WRITE + bytes / BYTES_PER_WRITE;

/** Commits the api's changes to runs. Those that a project makes at the same time share one transaction. */
export class RunWriter {
  readonly #context: ApiContext;
  readonly #batchers = new Map<string, Batcher<Write, unknown>>();

  constructor(context: ApiContext) {
    this.#context = context;
  }

  async write<Result>(projectId: string, write: Write<Result>): Promise<Exclude<Result, Error>> {
    const result = await this.#add(projectId, write);
    if (result instanceof Error) throw result;
    return result as Exclude<Result, Error>;
  }

  /** For use in `apply`. It keeps the response of `work` in the same commit, and gives that to a repeat. */
  async once(sql: Sql, idempotency: Idempotency | undefined, work: () => ApiResponse | Promise<ApiResponse>) {
    const answer = async () => ({ response: await work() });
    return (await answerOnce(sql, this.#context.store.keyring, idempotency, answer)).response;
  }

  async #add(projectId: string, write: Write, mayRecount = true): Promise<unknown> {
    try {
      return await (this.#batchers.get(projectId) ?? this.#createBatcher(projectId)).add(write);
    } catch (error) {
      if (!isOverPlan(error)) throw error;
      const { db, clock } = this.#context.store;
      if (mayRecount && isOverUnfinished(error)) {
        // Work may have finished since it was last counted. A step can make up to a whole batch of deliveries.
        await measureUnfinished(db, projectId, MAX_BATCH_REQUESTS, clock.now());
        return this.#add(projectId, write, false);
      }
      throw await planLimitError(db, projectId, write.names?.length ?? 1, clock.now());
    }
  }

  async #commit(project_id: string, writes: Write[]): Promise<unknown[]> {
    const { store, intake } = this.#context;
    const { results, wakeups, deliveries } = await store.db.transaction(async (sql) => {
      const changes = new Changes(sql, store);
      // The reads are sent behind the lock without waiting for it, and so run once it is held.
      await Promise.all([
        sql.query(...lockRuns([project_id])),
        changes.loadNamed(
          project_id,
          writes.flatMap((write) => write.names ?? []),
        ),
        changes.load(writes.flatMap((write) => write.ids ?? []).map((id) => ({ project_id, id }))),
      ]);
      const applied = [];
      for (const write of writes) applied.push(await write.apply(changes, sql));
      return { results: applied, wakeups: await changes.save(), deliveries: changes.deliveries };
    });
    if (deliveries.length > 0) intake.announce(project_id, wakeups, deliveries);
    return results;
  }

  #createBatcher(projectId: string): Batcher<Write, unknown> {
    const batcher = new Batcher<Write, unknown>({
      weigh,
      blamesItems: (error) => !(error instanceof StoreUnavailable),
      onIdle: () => this.#batchers.delete(projectId),
      flush: (writes) => this.#commit(projectId, writes),
    });
    this.#batchers.set(projectId, batcher);
    return batcher;
  }
}
