import type { IncomingMessage } from 'node:http';
import { MIB } from '@sendwell/core/bytes';
import { ID_PREFIX, type Kind } from '@sendwell/core/delivery/model';
import { ApiError, conflict, invalid, PartlyDone } from '@sendwell/core/errors';
import { type Counted, writeCounted } from '@sendwell/core/requests/bulk';
import { beginProgress, findProgress, type Progress } from '@sendwell/store/bulk/progress';
import { type Target, TARGETS_PER_PAGE } from '@sendwell/store/bulk/targets';
import { type ApiResponse, findResponse, type Idempotency, takeStep } from '@sendwell/store/db/idempotency';
import type { Sql } from '@sendwell/store/db/sql';
import type { Selection } from '@sendwell/store/lists/listing';
import type { ApiContext } from '../context.ts';
import type { Change } from '../deliveries/change.ts';
import { explainLimit } from '../deliveries/replay.ts';
import { respond } from '../envelope.ts';
import { stopIfHungUp } from '../hang-up.ts';

const ROWS_PER_STEP = 500;
const BYTES_PER_STEP = 4 * MIB;

/** A count that comes before any change stops when the caller of `req` hangs up. */
interface BulkCall {
  body?: { dry_run?: boolean | null; counted?: Counted | null };
  idempotency?: Idempotency | undefined;
  req?: IncomingMessage;
}

/** What differs between one bulk call and another. */
export interface BulkAction {
  projectId: string;
  /** Set if the call is a tenant's, who then takes turns with the project's other tenants. */
  tenant?: string;
  kinds: Kind[];
  oldestFirst: boolean;
  /** What the caller may see, if that is less than the project. A dry run's `counted` holds the newest id of it. */
  visible?: Pick<Selection, 'filter' | 'whereRecord'>;
  /** The page of this kind after the progress's cursor. */
  targets(kind: Kind, progress: Progress): Promise<Target[]>;
  /** May refuse the call before it changes anything. `remaining` counts what it has yet to do, by default of all its kinds. */
  check?(remaining: (kinds?: Kind[]) => Promise<number>): Promise<void>;
  /** One step, inside its transaction. By default it counts as many as it has changed or made. */
  apply(
    sql: Sql,
    kind: Kind,
    ids: string[],
    progress: Progress,
  ): Promise<Change & { count?: number; next_at?: number }>;
  /** Is told of each step once it has been committed. */
  committed?(change: Change): void;
}

/** How far a call has come. It has a response once it, or a repeat that ran beside it, has ended. */
interface State {
  progress: Progress;
  response?: ApiResponse;
  change?: Change;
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

const isAhead = ({ oldestFirst }: BulkAction, id: string, cursor: string | undefined) =>
  cursor === undefined || (oldestFirst ? id > cursor : id < cursor);

/**
 * Works through a bulk call in short transactions, so that delivery never waits long for a row. Each one also moves
 * the progress under the idempotency key: a repeat goes on from there, and one that runs alongside shares the work.
 */
export async function runBulk(context: ApiContext, action: BulkAction, call: BulkCall = {}): Promise<ApiResponse> {
  const { db, keyring } = context.store;
  const { body: { dry_run, counted } = {}, idempotency, req } = call;
  if (dry_run) {
    const start = await begin(context, action, req);
    const counts = await countTargets(context, action, start, req);
    return respond(200, { ...counts, dry_run: true, counted: writeCounted({ ...start, ...counts }) });
  }
  const earlier = idempotency && (await findResponse(db, keyring, idempotency));
  if (earlier) return earlier;
  const start = (idempotency && (await findProgress(db, idempotency))) ?? (await begin(context, action, req, counted));
  await action.check?.(
    async (kinds = action.kinds) => (await countTargets(context, { ...action, kinds }, start, req)).count,
  );

  let state: State = { progress: start };
  async function commit(work: (sql: Sql, progress: Progress) => Promise<State>) {
    state = await inTurn(context, action, () =>
      db.transaction((sql) => takeStep(sql, keyring, idempotency, state.progress, (progress) => work(sql, progress))),
    );
    if (!state.change) return;
    context.wakeups.publish(state.change.wakeups);
    action.committed?.(state.change);
  }

  try {
    // If repeats arrive together, the first to commit sets the starting point for all of them.
    await commit(async (_sql, progress) => ({ progress }));
    for await (const { kind, targets } of steps(context, action, state.progress)) {
      if (state.response) break;
      await commit((sql, progress) => step(sql, action, kind, targets, progress));
    }
    await commit(async (_sql, progress) => ({
      progress,
      response: respond(200, { count: progress.count, skipped: progress.skipped ?? 0, dry_run: false }),
    }));
    return state.response!;
  } catch (error) {
    const { progress } = state;
    const remaining = async () => (await countTargets(context, action, progress)).count;
    const explained = await explainLimit(context.store, action.projectId, error, remaining);
    throw explained instanceof ApiError && progress.count > 0 ? new PartlyDone(explained, progress.count) : explained;
  }
}

/** A call begins now, or at the moment of the dry run that counted for it. */
async function begin(context: ApiContext, action: BulkAction, req: BulkCall['req'], counted?: Counted | null) {
  const { db, clock } = context.store;
  const { projectId, kinds, visible } = action;
  if (!counted) return inTurn(context, action, () => beginProgress(db, kinds, { projectId, ...visible }), req);
  if (!kinds.some((kind) => counted.last_id.startsWith(ID_PREFIX[kind])))
    throw invalid({ counted: ['Comes from a dry run for another kind'] });
  // A time in the future would let the call take up its own replays as they fail, without end.
  const start: Progress = { ...counted, began_at: Math.min(counted.began_at, clock.latest()), count: 0 };
  // Older work can come to match a filter, as when a scheduled request falls due.
  const { count } = await countTargets(context, action, start, req);
  if (count > counted.count)
    throw conflict(`${count} match now, and ${counted.count} were counted. Nothing was changed: count again`);
  return start;
}

const inTurn = <Result>(
  { bulkTurns }: ApiContext,
  { projectId, tenant }: BulkAction,
  work: () => Promise<Result>,
  req?: IncomingMessage,
) =>
  bulkTurns.run({ project_id: projectId, tenant }, () => {
    if (req) stopIfHungUp(req);
    return work();
  });

/** The kinds go one after another in the order of their ids, so one cursor says how far a call has come through all. */
async function* steps(context: ApiContext, action: BulkAction, from: Progress, req?: IncomingMessage) {
  const kinds = action.kinds.toSorted((a, b) => (isAhead(action, ID_PREFIX[a], ID_PREFIX[b]) ? 1 : -1));
  for (const kind of kinds) {
    const isBegun = from.cursor?.startsWith(ID_PREFIX[kind]);
    if (!isBegun && !isAhead(action, ID_PREFIX[kind], from.cursor)) continue;
    for (let cursor = isBegun ? from.cursor : undefined; ;) {
      const list = () => action.targets(kind, { ...from, cursor });
      const page = await inTurn(context, action, list, req);
      for (const targets of inSteps(page)) yield { kind, targets };
      if (page.length < TARGETS_PER_PAGE) break;
      cursor = page.at(-1)!.id;
    }
  }
}

async function countTargets(context: ApiContext, action: BulkAction, from: Progress, req?: IncomingMessage) {
  const counts = { count: 0, skipped: 0 };
  for await (const { targets } of steps(context, action, from, req)) {
    for (const { skip } of targets) counts[skip ? 'skipped' : 'count']++;
  }
  return counts;
}

async function step(sql: Sql, action: BulkAction, kind: Kind, listed: Target[], progress: Progress): Promise<State> {
  const targets = listed.filter(({ id }) => isAhead(action, id, progress.cursor));
  if (targets.length === 0) return { progress };
  const ids = targets.flatMap(({ id, skip }) => (skip ? [] : id));
  const change = ids.length > 0 ? await action.apply(sql, kind, ids, progress) : undefined;
  const done = change?.count ?? change?.rows.length ?? 0;
  return {
    progress: {
      ...progress,
      cursor: targets.at(-1)!.id,
      count: progress.count + done,
      skipped: (progress.skipped ?? 0) + targets.length - done,
      next_at: change?.next_at ?? progress.next_at,
    },
    change,
  };
}
