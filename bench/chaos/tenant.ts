import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { LOOPBACK } from '@sendwell/cli/local/free-port';
import { inParallel } from '../client.ts';
import { callUntilAnswered } from './calls.ts';
import type { Entry, Ledger } from './ledger.ts';
import type { Rig } from './rig.ts';

/** Enough attempts to outlast any spell of trouble, and short waits between them. */
const RETRIES = { max_attempts: 50, backoff: { initial_ms: 1000, max_ms: 2000 } };

/** Starts a server that lasts as long as the run, and gives its origin. */
export async function serve(
  answer: (req: http.IncomingMessage, body: string, res: http.ServerResponse) => unknown,
): Promise<string> {
  const server = http.createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, (req, res) => {
    text(req).then(
      (body) => answer(req, body, res),
      () => {},
    );
  });
  await once(server.listen({ port: 0, host: LOOPBACK, backlog: 4096 }).unref(), 'listening');
  return `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
}

/** A call is answered with the event's id, and only an arrival tells the request's. */
export function acknowledgeEvent(ledger: Ledger, entries: Entry[], eventId: string): void {
  for (const entry of entries) ledger.acknowledge(entry, entry.arrivals[0]?.id ?? eventId);
}

export function arriveForEvent(ledger: Ledger, tag: string, headers: http.IncomingHttpHeaders): Entry {
  const [entry, id] = [ledger.find(tag)!, String(headers['sendwell-request-id'])];
  if (entry.id?.startsWith('evt_')) entry.id = id;
  ledger.lastArrivalAt = Date.now();
  ledger.arrive(entry, { id, attempt: Number(headers['sendwell-attempt']), at: ledger.lastArrivalAt });
  return entry;
}

interface Behaviour {
  endpoints: number;
  auth?: object;
  /** Sees each call first. If it answers or drops the call, that is no arrival, whatever the status. */
  intercept?: (req: http.IncomingMessage, res: http.ServerResponse, endpoint: number) => unknown;
}

export type Tenant = Awaited<ReturnType<typeof startTenant>>;

/** A tenant with a server of its own. Each of its events has an entry in the ledger for each endpoint. */
export async function startTenant(rig: Rig, name: string, { endpoints, auth, intercept }: Behaviour) {
  const { ledger } = rig;
  const owed = new Set<Entry>();
  const origin = await serve(async (req, body, res) => {
    const endpoint = Number(req.url!.slice(1));
    await intercept?.(req, res, endpoint);
    if (res.writableEnded || res.destroyed) return;
    const { data } = JSON.parse(body) as { data: string };
    const entry = arriveForEvent(ledger, `${data} ${endpoint}`, req.headers);
    entry.delivered = true;
    owed.delete(entry);
    res.end();
  });
  const settings = { ...RETRIES, auth, tenant: name, event_types: ['*'] };
  await inParallel(4, endpoints, (index) =>
    callUntilAnswered(rig, 'POST', '/v1/endpoints', { ...settings, url: `${origin}/${index}` }),
  );

  return {
    /** What has not been delivered yet, oldest first. */
    owed,
    async publish(count = 1): Promise<void> {
      const events = Array.from({ length: count }, () => ({ type: 'chaos', tenant: name, data: randomUUID() }));
      const entries = events.map(({ data }) =>
        Array.from({ length: endpoints }, (_, index) => ledger.open({}, `${data} ${index}`)),
      );
      for (const entry of entries.flat()) owed.add(entry);
      const answer = await callUntilAnswered<{ items: { id: string }[] }>(rig, 'POST', '/v1/events/batch', { events });
      answer?.items.forEach(({ id }, index) => acknowledgeEvent(ledger, entries[index]!, id));
    },
  };
}
