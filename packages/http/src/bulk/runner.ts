import type { IncomingMessage } from 'node:http';
import { MIB } from '@sendwell/core/bytes';
import type { Kind } from '@sendwell/core/delivery/model';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { ApiError, conflict, invalid, PartlyDone } from '@sendwell/core/errors';
import { type Counted, writeCounted } from '@sendwell/core/requests/bulk';
import { kindOfId } from '@sendwell/core/requests/kinds';
import { beginProgress, findProgress, type Progress } from '@sendwell/store/bulk/progress';
import { type Target, TARGETS_PER_PAGE } from '@sendwell/store/bulk/targets';
import { type ApiResponse, findResponse, type Idempotency, takeStep } from '@sendwell/store/db/idempotency';
import type { Sql } from '@sendwell/store/db/sql';
import type { Selection } from '@sendwell/store/lists/listing';
import { isOverPlan, planLimitError } from '@sendwell/store/projects/usage';
import type { ApiContext } from '../context.ts';
import { respond } from '../envelope.ts';
import { stopIfHungUp } from '../hang-up.ts';

const ROWS_PER_STEP = 500;
const BYTES_PER_STEP = 4 * MIB;

type Counts = Pick<Progress, 'count' | 'skipped'>;

interface BulkOptions {
  dry_run?: boolean | null;
  counted?: Counted | null;
}

/** A count that comes before any change stops when the caller of `req` hangs up. */
interface BulkCall {
  idempotency?: Idempotency | undefined;
  req?: IncomingMessage;
}

/** What differs between one kind of bulk call and another. */
export interface BulkAction {
  projectId: string;
  /** Set if the call is a tenant's, who then takes turns with the project's other tenants. */
  tenant?: string;
  kind: Kind;
  oldestFirst: boolean;
  /** Its work needs room under the plan's `max_unfinished`, but is not charged to the month. */
  isFree?: boolean;
  /** What the caller may see, if that is less than the project. A dry run's `counted` holds the newest id of it. */
  visible?: Pick<Selection, 'filter' | 'whereRecord'>;
  /** The figures of its response. */
  result(counts: Counts): object;
  /** The page after the progress's cursor. */
  targets(progress: Progress): Promise<Target[]>;
  /** May refuse the call before it changes anything. `remaining` counts what it has yet to do. */
  check?(remaining: () => Promise<number>): Promise<void>;
  /** One step, inside its transaction. */
  apply(sql: Sql, ids: string[], progress: Progress): Promise<{ count: number; wakeups: Wakeups; next_at?: number }>;
}

/** How far a call has come. It has a response once it, or a repeat that ran beside it, has ended. */
interface State {
  progress: Progress;
  response?: ApiResponse;
  wakeups?: Wakeups;
}

/** Skipped targets stay in their step, so that they are counted once, but they add nothing to its size. */
function* inSteps(targets: Target[]): Generator<Target[]> {
  let [start, rows, bytes] = [0, 0, 0];
  for (const [index, target] of targets.entries()) {
    if (target.skip) continue;
    rows++;
    bytes += target.bytes ?? 0;
    if (rows < ROWS_PER_STEP && bytes < BYTES_PER_STEP) continue;
    yield targets.slice(start, index + 1);
    [start, rows, bytes] = [index + 1, 0, 0];
  }
  if (start < targets.length) yield targets.slice(start);
}

/**
 * Works through a bulk call in short transactions, so that delivery never waits long for a row. Each one also moves
 * the progress under the idempotency key: a repeat goes on from there, and one that runs alongside shares the work.
 */
export class BulkRunner {
  readonly #context: ApiContext;

  constructor(context: ApiContext) {
    this.#context = context;
  }

  async run(
    action: BulkAction,
    { dry_run, counted }: BulkOptions,
    { idempotency, req }: BulkCall,
  ): Promise<ApiResponse> {
    const { db, keyring } = this.#context.store;
    if (dry_run) return this.#dryRun(action, req);
    const earlier = idempotency && (await findResponse(db, keyring, idempotency));
    if (earlier) return earlier;
    const start = (idempotency && (await findProgress(db, idempotency))) ?? (await this.#begin(action, req, counted));
    await action.check?.(async () => (await this.#countTargets(action, start, req)).count);

    let state: State = { progress: start };
    const commit = async (work: (sql: Sql, progress: Progress) => Promise<State>) => {
      state = await this.#commit(action, idempotency, state.progress, work);
    };
    try {
      // If repeats arrive together, the first to commit sets the starting point for all of them.
      await commit(async (_sql, progress) => ({ progress }));
      for await (const targets of this.#steps(action, state.progress)) {
        if (state.response) break;
        await commit((sql, progress) => step(sql, action, targets, progress));
      }
      await commit(async (_sql, progress) => ({
        progress,
        response: respond(200, { ...action.result(progress), dry_run: false }),
      }));
      return state.response!;
    } catch (error) {
      throw await this.#explain(error, action, state.progress);
    }
  }

  /** Runs an action whose result has a `count`, for a caller that builds its own response. */
  async count(action: BulkAction): Promise<number> {
    return (JSON.parse((await this.run(action, {}, {})).json) as Counts).count;
  }

  async #dryRun(action: BulkAction, req: BulkCall['req']): Promise<ApiResponse> {
    const start = await this.#begin(action, req);
    const counts = await this.#countTargets(action, start, req);
    return respond(200, { ...action.result(counts), dry_run: true, counted: writeCounted({ ...start, ...counts }) });
  }

  /** A call begins now, or at the moment of the dry run that counted for it. */
  async #begin(action: BulkAction, req: BulkCall['req'], counted?: Counted | null): Promise<Progress> {
    const { projectId, kind, visible } = action;
    if (!counted)
      return this.#inTurn(action, () => beginProgress(this.#context.store.db, { projectId, kind, ...visible }), req);
    if (!kindOfId(counted.last_id, [kind])) throw invalid({ counted: ['Comes from a dry run for another kind'] });
    // A time in the future would let the call take up its own replays as they fail, without end.
    const began_at = Math.min(counted.began_at, this.#context.store.clock.latest());
    const start = { ...counted, began_at, count: 0 };
    // Older work can come to match a filter, as when a scheduled request falls due.
    const { count } = await this.#countTargets(action, start, req);
    if (count > counted.count)
      throw conflict(`${count} match now, and ${counted.count} were counted. Nothing was changed: count again`);
    return start;
  }

  #inTurn<Result>({ projectId, tenant }: BulkAction, work: () => Promise<Result>, req?: IncomingMessage) {
    return this.#context.bulkTurns.run({ project_id: projectId, tenant }, () => {
      if (req) stopIfHungUp(req);
      return work();
    });
  }

  async *#steps(action: BulkAction, from: Progress, req?: IncomingMessage): AsyncGenerator<Target[]> {
    for (let { cursor } = from; ;) {
      const list = () => action.targets({ ...from, cursor });
      const page = await this.#inTurn(action, list, req);
      yield* inSteps(page);
      if (page.length < TARGETS_PER_PAGE) return;
      cursor = page.at(-1)!.id;
    }
  }

  async #countTargets(action: BulkAction, from: Progress, req?: IncomingMessage): Promise<Counts> {
    const counts = { count: 0, skipped: 0 };
    for await (const targets of this.#steps(action, from, req)) {
      for (const { skip } of targets) counts[skip ? 'skipped' : 'count']++;
    }
    return counts;
  }

  async #commit(
    action: BulkAction,
    idempotency: Idempotency | undefined,
    known: Progress,
    work: (sql: Sql, progress: Progress) => Promise<State>,
  ): Promise<State> {
    const { db, keyring } = this.#context.store;
    const state: State = await this.#inTurn(action, () =>
      db.transaction((sql) => takeStep(sql, keyring, idempotency, known, (progress) => work(sql, progress))),
    );
    if (state.wakeups) this.#context.wakeups.publish(state.wakeups);
    return state;
  }

  /** If the call was refused after it had made changes, the error says how many. */
  async #explain(error: unknown, action: BulkAction, progress: Progress): Promise<unknown> {
    const { db, clock } = this.#context.store;
    const apiError = isOverPlan(error)
      ? await planLimitError(
          db,
          action.projectId,
          (await this.#countTargets(action, progress)).count,
          clock.now(),
          action,
        )
      : error;
    return apiError instanceof ApiError && progress.count > 0 ? new PartlyDone(apiError, progress.count) : apiError;
  }
}

async function step(sql: Sql, action: BulkAction, listed: Target[], progress: Progress): Promise<State> {
  const { cursor } = progress;
  const targets = listed.filter(({ id }) => cursor === undefined || (action.oldestFirst ? id > cursor : id < cursor));
  if (targets.length === 0) return { progress };
  const ids = targets.flatMap(({ id, skip }) => (skip ? [] : id));
  const { count, wakeups, next_at } = await action.apply(sql, ids, progress);
  const skipped = (progress.skipped ?? 0) + targets.length - count;
  return {
    progress: { ...progress, cursor: targets.at(-1)!.id, count: progress.count + count, skipped, next_at },
    wakeups,
  };
}
