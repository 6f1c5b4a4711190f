import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Entry, Expectation } from './ledger.ts';
import type { Rig } from './rig.ts';

export const MAX_TRIES = 200;

export interface Item {
  entry: Entry;
  request: object;
  /** For a project other than the default one. The items of one call have the same. */
  apiKey?: string;
}

/** Makes an entry in the ledger, and writes the request for it. */
export function itemFor({ ledger, receiver }: Rig, expectation: Expectation = {}, fields: object = {}): Item {
  const entry = ledger.open(expectation);
  return { entry, request: { url: receiver.url, headers: { 'x-tag': entry.tag }, raw_body: entry.tag, ...fields } };
}

/** One call. Without a 2xx nothing is promised, though the requests may have been stored. */
export async function submit(rig: Rig, api: number, items: Item[], key?: string): Promise<boolean> {
  const [path, json] =
    items.length > 1
      ? ['/v1/requests/batch', { requests: items.map((item) => item.request) }]
      : ['/v1/requests', items[0]!.request];
  const { apiKey } = items[0]!;
  const reply = await rig.apis[api % rig.apis.length]!.client.raw('POST', path, JSON.stringify(json), {
    ...(key && { 'idempotency-key': key }),
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
  }).catch(() => undefined);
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
export async function submitUntilAccepted(rig: Rig, api: number, items: Item[], key = randomUUID()): Promise<void> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    if (await submit(rig, api + tries, items, key)) return;
    await sleep(250);
  }
  rig.ledger.breaches.push(`A call was refused ${MAX_TRIES} times in a row`);
}

/** Repeats a call under one idempotency key, at each api in turn, until it is answered. A repeated delete finds nothing. */
export async function callUntilAnswered<Data = { id: string }>(
  { apis, ledger }: Rig,
  method: string,
  path: string,
  json?: object,
): Promise<Data | undefined> {
  const headers = { 'idempotency-key': randomUUID() };
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const { client } = apis[tries % apis.length]!;
    const reply = await client.raw(method, path, JSON.stringify(json), headers).catch(() => undefined);
    if (reply && reply.status < 300) return (JSON.parse(reply.text) as { data: Data }).data;
    if (reply?.status === 404 && method === 'DELETE' && tries > 0) return undefined;
    if (reply && reply.status !== 503)
      return void ledger.breaches.push(`${path} answered ${reply.status}: ${reply.text}`);
    await sleep(250);
  }
  return void ledger.breaches.push(`${path} was refused ${MAX_TRIES} times in a row`);
}
