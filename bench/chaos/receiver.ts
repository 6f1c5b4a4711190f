import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK } from '@sendwell/cli/local/free-port';
import { type Entry, type Ledger, RETRY_AFTER_MS } from './ledger.ts';

/** Occurrences of a schedule share their content, so each is entered under its id as it arrives. */
export const OCCURRENCE_TAG = 'occurrence';

export const occurrenceEntry = (ledger: Ledger, id: string) =>
  ledger.find(id) ?? ledger.open({ body: Buffer.from(OCCURRENCE_TAG) }, id);

/**
 * A destination for ledger entries. It tells them apart by their `x-tag` header. If `refuse` gives a status, the call
 * is answered with it and does not count as an arrival.
 */
export async function startReceiver(ledger: Ledger, refuse?: () => number | undefined) {
  const running = new Map<string, string[]>();

  async function decide(entry: Entry, id: string, attempt: number): Promise<number> {
    if (entry.answer) return entry.answer(entry);
    const { limit } = entry;
    if (limit) {
      const ids = [...(running.get(limit.name) ?? []), id];
      running.set(limit.name, ids);
      if (ids.length > limit.atOnce) ledger.overlap(limit, ids);
    }
    if (entry.slowMs) await sleep(entry.slowMs);
    if (limit) {
      const ids = running.get(limit.name)!;
      running.set(limit.name, ids.toSpliced(ids.indexOf(id), 1));
    }
    // A 500 fails one request. A 503 would count against the whole destination.
    return attempt > (entry.failures ?? 0) ? 200 : 500;
  }

  async function receive(req: http.IncomingMessage, res: http.ServerResponse): Promise<void> {
    const at = Date.now();
    const body = await buffer(req).catch(() => undefined);
    if (!body) return;
    const [tag, id] = [String(req.headers['x-tag']), String(req.headers['sendwell-request-id'])];
    const attempt = Number(req.headers['sendwell-attempt']);
    const entry = tag === OCCURRENCE_TAG ? occurrenceEntry(ledger, id) : ledger.find(tag);
    if (!entry || !body.equals(entry.body ?? Buffer.from(tag))) {
      ledger.breaches.push(`${id} arrived with other content than was sent`);
      return void res.writeHead(400).end();
    }
    const refusal = refuse?.();
    if (refusal) return void res.writeHead(refusal).end();
    ledger.arrive(entry, { id, attempt, at });
    if (tag !== OCCURRENCE_TAG) ledger.lastArrivalAt = at;
    const status = await decide(entry, id, attempt);
    entry.delivered ||= status === 200;
    res.writeHead(status, status === 500 ? { 'retry-after': String(RETRY_AFTER_MS / 1000) } : {}).end();
  }

  // It never closes a connection itself, since that would be a reason for a repeat.
  const server = http.createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, (req, res) => void receive(req, res));
  await once(server.listen({ port: 0, host: LOOPBACK, backlog: 4096 }), 'listening');
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/`,
    close: () => server.close().closeAllConnections(),
  };
}
