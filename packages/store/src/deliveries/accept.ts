import { MIB } from '@sendwell/core/bytes';
import { upserted } from '@sendwell/core/delivery/dedupe';
import { type NewDelivery, rowOf } from '@sendwell/core/delivery/factory';
import type { Delivery } from '@sendwell/core/delivery/model';
import { mergeWakeups, type Wakeups } from '@sendwell/core/delivery/wakeups';
import {
  type ApiResponse,
  type Idempotency,
  type IdempotencyRecord,
  sealIdempotencyRecord,
} from '../db/idempotency.ts';
import type { Sql } from '../db/sql.ts';
import type { Store } from '../db/store.ts';
import { insertDeliveries } from '../engine/insert.ts';
import { wakeupsAfterChange } from './columns.ts';
import { lockDedupeHits, refreshDeliveries } from './refresh.ts';
import type { SharedInserts } from './shared-inserts.ts';

export interface Accepted {
  delivery: NewDelivery;
  /** The row that held its dedupe key, as it stands after the commit. An earlier delivery of this commit may have made it. */
  hit?: Delivery;
  /** Set by a `check` to leave the delivery out. */
  dropped?: boolean;
}

/** Bodies that several deliveries share, and that an add-on stores in the same commit. */
export interface SharedBodies<Row extends { payload: Buffer } = { payload: Buffer }> {
  rows: Row[];
  /** Calls that name the same function share one run. */
  insert(this: void, sql: Sql, rows: Row[]): Promise<void>;
}

/** One caller's deliveries: all are stored or none. */
export interface AcceptCall {
  deliveries: NewDelivery[];
  bodies?: SharedBodies;
  idempotency?: Idempotency;
  /** The keys that the call's items carry for themselves. */
  itemKeys?: Idempotency[];
  /**
   * Runs in the transaction before the insert, and may throw a refusal. It may run more than once.
   * Calls that name the same function share one run, so that it sees all that is about to be inserted.
   */
  check?: (sql: Sql, accepted: Accepted[]) => Promise<void>;
  response(accepted: Accepted[]): AcceptResponse;
}

interface AcceptResponse extends ApiResponse {
  /** The JSON to keep under each of the call's `itemKeys`. */
  items?: string[];
}

function recordsOf({ keyring }: Store, { idempotency, itemKeys = [] }: AcceptCall, response: AcceptResponse) {
  const { status, items } = response;
  const records = itemKeys.map((key, index) => sealIdempotencyRecord(keyring, key, { status, json: items![index]! }));
  if (idempotency) records.push(sealIdempotencyRecord(keyring, idempotency, response));
  return records;
}

const dedupeId = (row: Pick<Delivery | NewDelivery, 'kind' | 'dedupe_key'>) => `${row.kind} ${row.dedupe_key}`;

/** Of the deliveries with one dedupe key the last wins, whether a live row holds that key or the first of them takes it. */
async function upsert(sql: Sql, projectId: string, keyed: NewDelivery[]) {
  const firsts = new Map(keyed.toReversed().map((delivery) => [dedupeId(delivery), delivery]));
  const locked = await lockDedupeHits(sql, projectId, [...firsts.values()]);
  const holders = new Map(locked.map((row) => [dedupeId(row), row]));
  const merged = new Map<string, NewDelivery>();
  for (const delivery of keyed) {
    const key = dedupeId(delivery);
    const before = merged.has(key) ? rowOf(merged.get(key)!) : holders.get(key);
    merged.set(key, before ? upserted(before, delivery) : delivery);
  }
  const hits = locked.map((live) => ({ liveId: live.id, delivery: merged.get(dedupeId(live))! }));
  const refreshed = hits.length > 0 ? await refreshDeliveries(sql, hits) : [];
  for (const row of refreshed) holders.set(dedupeId(row), row);

  function toStore(delivery: NewDelivery): NewDelivery {
    const { id, created_at } = firsts.get(dedupeId(delivery))!;
    return { ...merged.get(dedupeId(delivery))!, id, created_at };
  }
  const isFirst = (delivery: NewDelivery) => firsts.get(dedupeId(delivery)) === delivery;
  return {
    wakeups: wakeupsAfterChange(refreshed),
    toStore,
    hitOf: (delivery: NewDelivery) =>
      holders.get(dedupeId(delivery)) ?? (isFirst(delivery) ? undefined : rowOf(toStore(delivery))),
  };
}

const REQUESTS_PER_STATEMENT = 5000;
const BYTES_PER_STATEMENT = 4 * MIB;

/** One body can fan out to more deliveries than one statement may take the time or the memory for. */
function* inStatements(deliveries: NewDelivery[]): Generator<NewDelivery[]> {
  let [start, bytes] = [0, 0];
  for (const [index, { url, metadata }] of deliveries.entries()) {
    if (index - start === REQUESTS_PER_STATEMENT || bytes >= BYTES_PER_STATEMENT) {
      yield deliveries.slice(start, index);
      [start, bytes] = [index, 0];
    }
    bytes += url.length + (metadata?.length ?? 0);
  }
  yield deliveries.slice(start);
}

async function insertInTransaction(
  sql: Sql,
  bodies: SharedBodies[],
  deliveries: NewDelivery[],
  records: IdempotencyRecord[],
) {
  if (bodies.length === 0) return insertDeliveries(sql, deliveries, records);
  const [part, ...rest] = inStatements(deliveries);
  const inserts = [...new Set(bodies.map(({ insert }) => insert))].map((insert) =>
    insert(
      sql,
      bodies.flatMap((each) => (each.insert === insert ? each.rows : [])),
    ),
  );
  const [first] = await Promise.all([insertDeliveries(sql, part!, records), ...inserts]);
  const wakeups = [first];
  for (const each of rest) wakeups.push(await insertDeliveries(sql, each));
  return wakeups.length > 1 ? mergeWakeups(wakeups) : first;
}

/** Commits the calls of one project together. Plain calls cost one statement between them, or a share of one. */
export function acceptCalls(
  store: Store,
  shared: SharedInserts,
  projectId: string,
  calls: AcceptCall[],
): Promise<{ responses: ApiResponse[]; wakeups: Wakeups }> {
  const keyed = calls.flatMap((call) => call.deliveries.filter((delivery) => delivery.dedupe_key !== undefined));
  const bodies = calls.flatMap((call) => call.bodies ?? []);
  const needsTransaction = keyed.length + bodies.length > 0 || calls.some((call) => call.check);

  async function write(sql: Sql) {
    const upserts = keyed.length > 0 ? await upsert(sql, projectId, keyed) : undefined;
    const accepted = calls.map((call) =>
      call.deliveries.map((delivery): Accepted => ({
        delivery,
        hit: delivery.dedupe_key === undefined ? undefined : upserts!.hitOf(delivery),
      })),
    );
    for (const check of new Set(calls.map((call) => call.check))) {
      await check?.(sql, accepted.filter((_, index) => calls[index]!.check === check).flat());
    }
    const fresh = accepted.flat().flatMap(({ delivery, hit, dropped }) => {
      if (hit || dropped) return [];
      return delivery.dedupe_key === undefined ? delivery : upserts!.toStore(delivery);
    });
    const responses = calls.map((call, index) => call.response(accepted[index]!));
    const records = calls.flatMap((call, index) => recordsOf(store, call, responses[index]!));
    const inserted = await (needsTransaction
      ? insertInTransaction(sql, bodies, fresh, records)
      : shared.insert({ projectId, deliveries: fresh, records }));
    return { responses, wakeups: upserts ? mergeWakeups([inserted, upserts.wakeups]) : inserted };
  }

  return needsTransaction ? store.db.transaction(write) : write(store.db);
}
