import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Entry, Order } from './ledger.ts';
import type { Random } from './random.ts';
import type { Rig } from './rig.ts';

const MAX_CALLS_UNDER_WAY = 200;
const MAX_TRIES = 200;

export interface Item {
  entry: Entry;
  request: object;
}

/** Enters an order in the ledger, and writes the request for it. */
export function itemFor({ ledger, receiver }: Rig, order: Order = {}, fields: object = {}): Item {
  const entry = ledger.open(order);
  return { entry, request: { url: receiver.url, headers: { 'x-tag': entry.tag }, raw_body: entry.tag, ...fields } };
}

/** One call. Without a 2xx nothing is promised, though the requests may have been stored. */
export async function submit(rig: Rig, api: number, items: Item[], key?: string): Promise<boolean> {
  const [path, json] =
    items.length > 1
      ? ['/v1/requests/batch', { requests: items.map((item) => item.request) }]
      : ['/v1/requests', items[0]!.request];
  const reply = await rig.apis[api % rig.apis.length]!.client.raw(
    'POST',
    path,
    JSON.stringify(json),
    key ? { 'idempotency-key': key } : {},
  ).catch(() => undefined);
  if (!reply || reply.status === 503) return false;
  if (reply.status >= 300) {
    rig.ledger.breaches.push(`${path} answered ${reply.status}: ${reply.text}`);
    return false;
  }
  const { data } = JSON.parse(reply.text) as { data: { id: string; items?: { id: string }[] } };
  (data.items ?? [data]).forEach(({ id }, index) => rig.ledger.acknowledge(items[index]!.entry, id));
  return true;
}

/** Repeats a call under one idempotency key, at each api in turn, until it is acknowledged. */
export async function insist(rig: Rig, api: number, items: Item[], key = randomUUID()): Promise<void> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    if (await submit(rig, api + tries, items, key)) return;
    await sleep(250);
  }
  rig.ledger.breaches.push(`A call was refused ${MAX_TRIES} times in a row`);
}

function mixedItem(rig: Rig, random: Random): Item {
  const draw = random.below(100);
  // In a busy queue the next wake-up makes up for a lost one. In a quiet queue only the sweep can.
  if (draw >= 45 && draw < 55) return itemFor(rig, {}, { queue: `quiet-${random.below(1000)}` });
  if (draw < 55) return itemFor(rig, { slowMs: draw < 10 ? random.below(300) : 0 });
  if (draw < 75) {
    const delayMs = 100 + random.below(4000);
    const notBefore = Date.now() + delayMs;
    return itemFor(
      rig,
      { notBefore },
      draw % 2 ? { delay: `${delayMs}ms` } : { scheduled_at: new Date(notBefore).toISOString() },
    );
  }
  const backoff = { initial_ms: 100, max_ms: 200 };
  if (draw < 88) return itemFor(rig, { failures: 1 + random.below(2) }, { backoff });
  const key = `key-${random.below(100)}`;
  return itemFor(rig, { key, slowMs: 10, failures: draw === 99 ? 1 : 0 }, { concurrency_key: key, backoff });
}

/** Upserts that meet the request before them waiting, running and finished. The last must arrive. */
async function upsert(rig: Rig, pauses: number[]): Promise<void> {
  const dedupe_key = randomUUID();
  for (const [index, pause] of pauses.entries()) {
    await sleep(pause);
    await insist(rig, index, [itemFor(rig, { slowMs: 60, replaceable: index < pauses.length - 1 }, { dedupe_key })]);
  }
}

/** Starts one piece of load, and tells how many requests it holds. */
function startCall(rig: Rig, random: Random): [size: number, done: Promise<unknown>] {
  const [draw, api] = [random.below(100), random.below(2)];
  if (draw < 8) return [3, upsert(rig, [0, random.below(100), random.below(100)])];
  const items = Array.from({ length: random.below(4) === 0 ? 20 : 1 }, () => mixedItem(rig, random));
  if (draw < 50) return [items.length, submit(rig, api, items)];
  const key = randomUUID();
  // Some calls go to both api processes at once, as from a client that has given up on the first.
  const apis = draw < 60 ? [0, 1] : [api];
  return [items.length, Promise.all(apis.map((each) => insist(rig, each, items, key)))];
}

/** Offers a steady mix of requests for as long as `goesOn` says. */
export async function offerLoad(rig: Rig, random: Random, perSecond: number, goesOn: () => boolean): Promise<void> {
  const underWay = new Set<Promise<unknown>>();
  let [credit, last] = [0, performance.now()];
  while (goesOn()) {
    await sleep(10);
    credit = Math.min(credit + ((performance.now() - last) * perSecond) / 1000, perSecond);
    last = performance.now();
    while (credit > 0 && underWay.size < MAX_CALLS_UNDER_WAY) {
      const [size, done] = startCall(rig, random);
      const call = done.finally(() => underWay.delete(call));
      underWay.add(call);
      credit -= size;
    }
  }
  await Promise.all(underWay);
}
