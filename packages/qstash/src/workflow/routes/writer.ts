import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { MIB } from '@sendwell/core/bytes';
import { MAX_BATCH_REQUESTS } from '@sendwell/core/requests/input';
import type { ApiContext } from '@sendwell/http/context';
import { namedBatchers } from '@sendwell/runtime/batcher';
import { StoreUnavailable } from '@sendwell/store/db/errors';
import { answerOnce, type ApiResponse, type Idempotency } from '@sendwell/store/db/idempotency';
import { type Commit, commitDecision } from '@sendwell/store/db/optimistic';
import type { Sql } from '@sendwell/store/db/sql';
import { isOverPlan, planLimitError, withRecount } from '@sendwell/store/projects/usage';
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
  /** It reads and writes only through `changes`, and so needs no transaction while it decides. */
  onlyChanges?: boolean;
  /** It may run more than once. Return an expected error for `write` to throw: a throw here reruns the whole batch. */
  apply(changes: Changes, sql: Sql): Promise<Result>;
}

const weigh = ({ names = [], ids = [], bytes = 0 }: Write) =>
  (names.length + ids.length) / RUNS_PER_WRITE + bytes / BYTES_PER_WRITE;

/** Commits the api's changes to runs. Those that a project makes at the same time share one commit. */
export class RunWriter {
  readonly #context: ApiContext;
  readonly #add = namedBatchers<Write, unknown>((projectId) => ({
    weigh,
    blamesItems: (error) => !(error instanceof StoreUnavailable),
    // A step can make up to a whole batch of deliveries.
    flush: (writes) =>
      withRecount(this.#context.store, projectId, MAX_BATCH_REQUESTS, () => this.#commit(projectId, writes)),
  }));

  constructor(context: ApiContext) {
    this.#context = context;
  }

  async write<Result>(projectId: string, write: Write<Result>): Promise<Exclude<Result, Error>> {
    const { db, clock } = this.#context.store;
    const result = await this.#add(projectId, write).catch(async (error: unknown) => {
      throw isOverPlan(error) ? await planLimitError(db, projectId, write.names?.length ?? 1, clock.now()) : error;
    });
    if (result instanceof Error) throw result;
    return result as Exclude<Result, Error>;
  }

  /** For use in `apply`. It keeps the response of `work` in the same commit, and gives that to a repeat. */
  async once(sql: Sql, idempotency: Idempotency | undefined, work: () => ApiResponse | Promise<ApiResponse>) {
    const answer = async () => ({ response: await work() });
    return (await answerOnce(sql, this.#context.store.keyring, idempotency, answer)).response;
  }

  async #commit(project_id: string, writes: Write[]): Promise<unknown[]> {
    const { store, intake } = this.#context;
    const lock = lockRuns([project_id]);
    let changes!: Changes;
    const results: unknown[] = [];

    async function decide(sql: Sql): Promise<Commit<Wakeups>> {
      changes = new Changes(sql, store);
      await Promise.all([
        changes.loadNamed(
          project_id,
          writes.flatMap((write) => write.names ?? []),
        ),
        changes.load(writes.flatMap((write) => write.ids ?? []).map((id) => ({ project_id, id }))),
      ]);
      for (const [index, write] of writes.entries()) results[index] = await write.apply(changes, sql);
      const commit = changes.writes();
      return { ...commit, queries: [lock, changes.confirm(), ...commit.queries] };
    }

    const needsTransaction = !writes.every((write) => write.onlyChanges);
    const wakeups = await commitDecision(store.db, decide, { locks: () => [lock], needsTransaction });
    if (changes.deliveries.length > 0) intake.announce(project_id, wakeups, changes.deliveries);
    return results;
  }
}
