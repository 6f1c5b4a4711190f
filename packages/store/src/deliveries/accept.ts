import { MIB } from '@sendwell/core/bytes';
import { rowAfter, upserted } from '@sendwell/core/delivery/dedupe';
import { type NewDelivery, rowOf } from '@sendwell/core/delivery/factory';
import type { Delivery } from '@sendwell/core/delivery/model';
import { mergeWakeups, type Wakeups } from '@sendwell/core/delivery/wakeups';
import type { Keyring } from '@sendwell/core/keyring';
import { type ApiResponse, type Idempotency, sealIdempotencyRecord } from '../db/idempotency.ts';
import { type Commit, commitDecision, writeIn } from '../db/optimistic.ts';
import { type Database, type Query, queryEach, type Sql } from '../db/sql.ts';
import { insertion } from '../engine/insert.ts';
import { confirmHolders, dedupeId, lockHolders, readHolders } from './key-holders.ts';
import { refresh } from './refresh.ts';

export interface Accepted {
  delivery: NewDelivery;
  /** The row that held its dedupe key, as it stands after the commit. An earlier delivery of this commit may have made it. */
  hit?: Delivery;
  /** Set by a `check` that leaves it out: the id of the delivery that it repeats. */
  repeats?: string;
}

/** Bodies that several deliveries share, and that an add-on stores in the same commit. */
export interface SharedBodies<Row extends { payload: Buffer } = { payload: Buffer }> {
  rows: Row[];
  /** Calls that name the same function share one statement. */
  insert(this: void, rows: Row[]): Query;
}

/** One caller's deliveries: all are stored or none. */
export interface AcceptCall {
  deliveries: NewDelivery[];
  bodies?: SharedBodies;
  idempotency?: Idempotency;
  /** The keys that the call's items carry for themselves. */
  itemKeys?: Idempotency[];
  /**
   * Reads before the commit, and may throw a refusal. It gives statements for the commit, which must abort it if the answer
   * would no longer be the same. Calls that name the same function share one run, which sees all that is about to be inserted.
   */
  check?: (sql: Sql, accepted: Accepted[]) => Promise<Query[]>;
  response(accepted: Accepted[]): AcceptResponse;
}

interface AcceptResponse extends ApiResponse {
  /** The JSON to keep under each of the call's `itemKeys`. */
  items?: string[];
}

function recordsOf(keyring: Keyring, { idempotency, itemKeys = [] }: AcceptCall, response: AcceptResponse) {
  const { status, items } = response;
  const records = itemKeys.map((key, index) => sealIdempotencyRecord(keyring, key, { status, json: items![index]! }));
  if (idempotency) records.push(sealIdempotencyRecord(keyring, idempotency, response));
  return records;
}

const isKeyed = (delivery: NewDelivery) => delivery.dedupe_key !== undefined;

/** Whether it is decided on what is stored. Such calls can share a commit only within their project. */
export const readsFirst = (call: AcceptCall) => call.check !== undefined || call.deliveries.some(isKeyed);

/** Of the deliveries with one dedupe key the last wins, whether a live row holds that key or the first of them takes it. */
function mergeUpserts(keyed: NewDelivery[], firsts: Map<string, NewDelivery>, holders: Map<string, Delivery>) {
  const merged = new Map<string, NewDelivery>();
  for (const delivery of keyed) {
    const key = dedupeId(delivery);
    const before = merged.has(key) ? rowOf(merged.get(key)!) : holders.get(key);
    merged.set(key, before ? upserted(before, delivery) : delivery);
  }
  function toStore(delivery: NewDelivery): NewDelivery {
    const { id, created_at } = firsts.get(dedupeId(delivery))!;
    return { ...merged.get(dedupeId(delivery))!, id, created_at };
  }
  function hitOf(delivery: NewDelivery): Delivery | undefined {
    const key = dedupeId(delivery);
    if (holders.has(key)) return rowAfter(holders.get(key)!, merged.get(key)!);
    return firsts.get(key) === delivery ? undefined : rowOf(toStore(delivery));
  }
  return { toStore, hitOf, hits: [...holders].map(([key, { id }]) => ({ liveId: id, delivery: merged.get(key)! })) };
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

function insertsOfBodies(calls: AcceptCall[]): Query[] {
  const bodies = calls.flatMap((call) => call.bodies ?? []);
  const inserts = new Set(bodies.map(({ insert }) => insert));
  return [...inserts].map((insert) => insert(bodies.flatMap((each) => (each.insert === insert ? each.rows : []))));
}

export interface Committed {
  responses: ApiResponse[];
  wakeups: Wakeups;
}

/** Commits calls together. Plain ones cost a single statement between them, and the others a read and one round trip. */
export function acceptCalls(
  db: Database,
  keyring: Keyring,
  calls: AcceptCall[],
  lockWaitMs?: number,
): Promise<Committed> {
  const all = calls.flatMap((call) => call.deliveries);
  const keyed = all.filter(isKeyed);
  const firsts = new Map(keyed.toReversed().map((delivery) => [dedupeId(delivery), delivery]));
  const needsTransaction = [...inStatements(all)].length > 1;

  async function decide(sql: Sql): Promise<Commit<Committed>> {
    const holders = await readHolders(sql, [...firsts.values()]);
    const { toStore, hitOf, hits } = mergeUpserts(keyed, firsts, holders);
    const accepted = calls.map(({ deliveries }) =>
      deliveries.map((delivery): Accepted => ({ delivery, hit: isKeyed(delivery) ? hitOf(delivery) : undefined })),
    );
    const queries: Query[] = [];
    for (const check of new Set(calls.map((call) => call.check))) {
      const own = check && (await check(sql, accepted.filter((_, index) => calls[index]!.check === check).flat()));
      queries.push(...(own ?? []));
    }
    const fresh = accepted
      .flat()
      .flatMap(({ delivery, hit, repeats }) =>
        hit || repeats ? [] : isKeyed(delivery) ? toStore(delivery) : delivery,
      );
    const responses = calls.map((call, index) => call.response(accepted[index]!));
    const records = calls.flatMap((call, index) => recordsOf(keyring, call, responses[index]!));
    queries.push(...confirmHolders([...firsts.values()], holders), ...insertsOfBodies(calls));

    // The last statement charges for all, so that the usage is locked only briefly.
    const parts = needsTransaction ? [...inStatements(fresh)] : [fresh];
    const writes = [refresh(hits), insertion(parts.pop()!, { records, charged: fresh, lockWaitMs })];
    const earlier: Wakeups[] = [];
    if (parts.length > 0) await queryEach(sql, queries.splice(0));
    for (const part of parts) earlier.push(await writeIn(sql, insertion(part, { charged: [] })));
    return {
      queries: [...queries, ...writes.flatMap((write) => write.queries)],
      read: (rowsOf) => ({
        responses,
        wakeups: mergeWakeups([...earlier, ...writes.map((each) => each.read(rowsOf))]),
      }),
    };
  }

  return commitDecision(db, decide, { locks: () => lockHolders([...firsts.values()]), needsTransaction });
}
