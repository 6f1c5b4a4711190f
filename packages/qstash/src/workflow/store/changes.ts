import type { DeliverySpec, NewDelivery } from '@sendwell/core/delivery/factory';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Commit } from '@sendwell/store/db/optimistic';
import { lockKey } from '@sendwell/store/db/schema';
import { prepared, type Query, type Sql } from '@sendwell/store/db/sql';
import type { Store } from '@sendwell/store/db/store';
import { cancelIfFree } from '@sendwell/store/deliveries/cancel';
import { insertion } from '@sendwell/store/engine/insert';
import { chargeMonth } from '@sendwell/store/projects/usage';
import type { Claims, Entry, Role, Run, RunRef } from '../protocol/model.ts';
import { isUnderWay, readClaims } from './claims.ts';
import {
  type Copy,
  copyEntries,
  deleteEntry,
  type EntryFilter,
  entryPieces,
  type EntryRef,
  insertEntries,
  matches,
  type NewEntry,
  readEntries,
} from './entries.ts';
import { confirmRuns, inProject, readRuns, readRunsByName, type Seen, type StoredRun, writeRuns } from './runs.ts';

const LOCK_RUNS = prepared(
  'lock-runs',
  `SELECT count(pg_advisory_xact_lock(${lockKey(`'runs ' || project_id`)})) FROM unnest($1::text[]) AS project_id`,
);

/**
 * One lock for each project puts all changes to its runs in sequence. It is taken before `lockLimits` and any row, and
 * so no order among parents, children and waiters is needed.
 */
export const lockRuns = (projectIds: string[]): Query => [LOCK_RUNS, [[...new Set(projectIds)].sort()]];

/** Collects the changes that one commit makes to runs, and what they were decided on. */
export class Changes {
  /** The bounds of the database's clock. Work with no delay is due `now`, and delays count from `latest`. */
  readonly now: number;
  readonly latest: number;
  readonly deliveries: NewDelivery[] = [];
  readonly #sql: Sql;
  readonly #store: Store;
  /** By id, each with its JSON as it was read. */
  readonly #runs = new Map<string, { run: Run; stored?: string }>();
  readonly #latestByName = new Map<string, Run | undefined>();
  readonly #seen: Seen = { runs: [], names: [] };
  readonly #added: NewEntry[] = [];
  readonly #deleted: EntryRef[] = [];
  readonly #copies: Copy[] = [];
  readonly #cancelled = new Map<string, string[]>();
  readonly #charged: Run[] = [];

  constructor(sql: Sql, store: Store) {
    this.#sql = sql;
    this.#store = store;
    this.now = Math.floor(store.clock.now());
    this.latest = Math.ceil(store.clock.latest());
  }

  /** Reads runs in one statement, so that `byId` needs none for them. */
  async load(refs: RunRef[]): Promise<void> {
    const missing = new Map(refs.filter((ref) => !this.#runs.has(ref.id)).map((ref) => [ref.id, ref]));
    if (missing.size > 0) for (const run of await readRuns(this.#sql, [...missing.values()])) this.#keep(run);
  }

  /** The same for `byName`. */
  async loadNamed(projectId: string, names: string[]): Promise<void> {
    const missing = [...new Set(names)].filter((name) => !this.#latestByName.has(inProject(projectId, name)));
    if (missing.length === 0) return;
    const runs = await readRunsByName(this.#sql, projectId, missing);
    for (const name of missing) this.#latestByName.set(inProject(projectId, name), undefined);
    for (const run of runs) this.#latestByName.set(inProject(projectId, run.name), this.#keep(run));
    for (const key of missing.map((name) => inProject(projectId, name)))
      this.#seen.names.push({ key, run_id: this.#latestByName.get(key)?.id });
  }

  /** Whatever the caller changes in the run is saved. */
  async byId(project_id: string, id: string): Promise<Run | undefined> {
    await this.load([{ project_id, id }]);
    return this.#runs.get(id)?.run;
  }

  async byName(projectId: string, name: string): Promise<Run | undefined> {
    await this.loadNamed(projectId, [name]);
    return this.#latestByName.get(inProject(projectId, name));
  }

  /** The run for which an SDK speaks when it gives this name. */
  async bySubmittedName(projectId: string, name: string): Promise<Run | undefined> {
    const run = await this.byName(projectId, name);
    const predecessor = run?.data.predecessor;
    if (!predecessor) return run;
    if (await isUnderWay(this.#sql, projectId, predecessor.claims)) return this.byId(projectId, predecessor.id);
    run.data.predecessor = undefined;
    return run;
  }

  /** The attempts that are being made at these deliveries of a run that has ended. No further one will be sent. */
  claimsOf(run: Run, deliveries: string[]): Promise<Claims> {
    const { stored } = this.#runs.get(run.id)!;
    // Deliverers do not know of its end yet. A throw makes the writer commit the callers one after the other.
    if (!stored || (JSON.parse(stored) as Run).state === 'running')
      throw new Error('The end of the run is not committed');
    return readClaims(this.#sql, run.project_id, deliveries);
  }

  addRun(run: Run): void {
    this.#runs.set(run.id, { run });
    this.#latestByName.set(inProject(run.project_id, run.name), run);
  }

  /** Returns the entry's position. */
  addEntry(run: Run, role: Role, step: number, body: Buffer, messageId?: string): number {
    const position = run.data.length++;
    this.#added.push({ run, position, role, step, body, message_id: messageId ?? null, created_at: this.now });
    return position;
  }

  async findEntry(run: Run, filter: EntryFilter): Promise<Entry | undefined> {
    const added = this.#added.find((entry) => entry.run === run && matches(entry, filter));
    return added ?? (await readEntries(this.#sql, this.#store.keyring, run, filter))[0];
  }

  /** A little more than the size of a stored entry, which is not read. */
  async entryBytes(run: Run, position: number): Promise<number> {
    return (await entryPieces(this.#sql, run, { positions: [position] }))[0]!.bytes;
  }

  deleteEntry(run: Run, position: number): void {
    this.#deleted.push({ run, position });
  }

  copyEntries(copy: Copy): void {
    this.#copies.push(copy);
  }

  /** Returns the delivery's id. */
  send(run: Run, spec: DeliverySpec): string {
    const delivery = this.#store.factory.build(run.project_id, spec, run.data.provenance ?? {});
    this.deliveries.push(delivery);
    return delivery.id;
  }

  /** Counts one request against the month, and none against the limit on unfinished work. */
  charge(run: Run): void {
    this.#charged.push(run);
  }

  /** This only tidies up. A delivery that it misses is withdrawn when it falls due. */
  cancel({ project_id }: Run, deliveryId: string): void {
    if (!this.#cancelled.has(project_id)) this.#cancelled.set(project_id, []);
    this.#cancelled.get(project_id)!.push(deliveryId);
  }

  /** For a writer that read without `lockRuns`. It must follow that lock in the commit. */
  confirm(): Query {
    return confirmRuns(this.#seen);
  }

  /** It must follow `lockRuns`. Publish the wake-ups after the commit. */
  writes(): Commit<Wakeups> {
    const changed = [...this.#runs.values()].flatMap(({ run, stored }) => (JSON.stringify(run) === stored ? [] : run));
    const inserted = insertion(this.deliveries);
    const queries = [
      ...(changed.length > 0 ? [writeRuns(changed)] : []),
      ...(this.#added.length > 0 ? [insertEntries(this.#store.keyring, this.#added)] : []),
      ...this.#deleted.map(deleteEntry),
      ...this.#copies.map(copyEntries),
      ...inserted.queries,
      ...this.#charged.map((run) => chargeMonth(run.project_id, 1, this.now)),
      ...[...this.#cancelled].map(([projectId, ids]) => cancelIfFree(projectId, ids, 'cancelled-by-chain')),
    ];
    return { ...inserted, queries };
  }

  #keep({ version, ...run }: StoredRun): Run {
    if (!this.#runs.has(run.id)) {
      this.#runs.set(run.id, { run, stored: JSON.stringify(run) });
      this.#seen.runs.push({ project: run.project_id, run_id: run.id, version });
    }
    return this.#runs.get(run.id)!.run;
  }
}
