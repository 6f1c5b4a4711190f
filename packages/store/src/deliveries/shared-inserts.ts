import { MIB } from '@sendwell/core/bytes';
import type { NewDelivery } from '@sendwell/core/delivery/factory';
import type { Wakeups } from '@sendwell/core/delivery/wakeups';
import { SECOND } from '@sendwell/core/time';
import { Batcher } from '@sendwell/runtime/batcher';
import { LRUCache } from 'lru-cache';
import { isLockTimeout, isStatementError } from '../db/errors.ts';
import type { IdempotencyRecord } from '../db/idempotency.ts';
import type { Database, Query, Sql } from '../db/sql.ts';
import { insertDeliveries } from '../engine/insert.ts';

const ROWS_PER_STATEMENT = 500;
const BYTES_PER_STATEMENT = 2 * MIB;
/** A larger insert has little to gain, and would keep the others waiting. */
const MAX_SHARE = 0.1;
/** The longest that a lock of one project can hold up the others. */
const LOCK_WAIT_MS = 100;
/** After a refusal, as for its plan or for a repeat, a project stays out of shared statements for this long. */
const APART_MS = 10 * SECOND;

export interface Insert {
  projectId: string;
  deliveries: NewDelivery[];
  records: IdempotencyRecord[];
}

const weigh = ({ deliveries, records }: Insert) =>
  deliveries.reduce((weight, each) => weight + 1 / ROWS_PER_STATEMENT + each.payload.length / BYTES_PER_STATEMENT, 0) +
  records.reduce((weight, each) => weight + each.response.length / BYTES_PER_STATEMENT, 0);

type OnShared = (wakeups: Wakeups, deliveries: NewDelivery[]) => void;

/**
 * Lets the small inserts of different projects share a statement and its commit, which cost as much as thirty rows.
 * If that statement is refused or meets a lock, each insert is made alone, so no project fails for another's sake.
 */
export class SharedInserts {
  readonly #db: Database;
  readonly #onShared: OnShared;
  readonly #batcher = new Batcher<Insert, boolean>({
    weigh,
    flush: (inserts) => this.#together(inserts).then((wasStored) => inserts.map(() => wasStored)),
  });
  readonly #refused = new LRUCache<string, true>({ max: 10_000, ttl: APART_MS });
  readonly #impatient: Sql = {
    query: async <Row>(...query: Query) =>
      (
        await this.#db.pipeline<{ rows: Row[] }>({
          limitWait: [`SET LOCAL lock_timeout = ${LOCK_WAIT_MS}`],
          rows: query,
        })
      ).rows,
  };
  #underWay = 0;

  /** `onShared` gets the wake-ups of each shared commit. */
  constructor(db: Database, onShared: OnShared) {
    this.#db = db;
    this.#onShared = onShared;
  }

  /** Shares a commit only while another small insert is under way. It gives the wake-ups if it was made alone. */
  async insert(insert: Insert): Promise<Wakeups> {
    if (weigh(insert) > MAX_SHARE || this.#refused.has(insert.projectId)) return this.#alone(insert);
    try {
      const wasShared = this.#underWay++ > 0 && (await this.#batcher.add(insert));
      return wasShared ? {} : await this.#alone(insert);
    } finally {
      this.#underWay--;
    }
  }

  async #alone({ projectId, deliveries, records }: Insert): Promise<Wakeups> {
    try {
      return await insertDeliveries(this.#db, deliveries, records);
    } catch (error) {
      this.#refused.set(projectId, true);
      throw error;
    }
  }

  /** False if it is certain that nothing was stored. Any other failure may have committed, and must not be repeated. */
  async #together(inserts: Insert[]): Promise<boolean> {
    const deliveries = inserts.flatMap((each) => each.deliveries);
    const records = inserts.flatMap((each) => each.records);
    try {
      this.#onShared(await insertDeliveries(this.#impatient, deliveries, records), deliveries);
      return true;
    } catch (error) {
      if (!isStatementError(error) && !isLockTimeout(error)) throw error;
      return false;
    }
  }
}
