// Events fan out to endpoints that are changed all the while. Each change gives an endpoint a new version, which its URL,
// a header and its secret all carry. An arrival must show one version throughout, and none older than its event.
import { hash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK } from '@sendwell/cli/local/free-port';
import { HOUR, MINUTE, SECOND } from '@sendwell/core/time';
import { Webhook } from 'standardwebhooks';
import { MAX_TRIES } from '../calls.ts';
import type { Random } from '../random.ts';
import type { Rig } from '../rig.ts';
import type { Load } from './load.ts';

const ENDPOINTS = ['plain', 'limited', 'oauth'];
/** More than a delete cancels by itself, so that the deliverers have to end the rest. */
const DELETED_BACKLOG = 150;

interface Data {
  tag: string;
  /** By endpoint, the latest version that had been acknowledged when the event was sent. */
  versions: Record<string, number>;
}

const secretOf = (name: string, version: number) => `whsec_${hash('sha256', `${name} ${version}`, 'base64')}`;

/** Repeats a call under one idempotency key, at each api in turn, until it is answered. A repeated delete finds nothing. */
async function callUntilAnswered(
  { apis, ledger }: Rig,
  method: string,
  path: string,
  json?: object,
): Promise<string | undefined> {
  const headers = { 'idempotency-key': randomUUID() };
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const { client } = apis[tries % apis.length]!;
    const reply = await client.raw(method, path, JSON.stringify(json), headers).catch(() => undefined);
    if (reply && reply.status < 300) return (JSON.parse(reply.text) as { data: { id?: string } }).data.id;
    if (reply?.status === 404 && method === 'DELETE' && tries > 0) return undefined;
    if (reply && reply.status !== 503)
      return void ledger.breaches.push(`${path} answered ${reply.status}: ${reply.text}`);
    await sleep(250);
  }
  return void ledger.breaches.push(`${path} was refused ${MAX_TRIES} times in a row`);
}

/** A signature carries the database's time, which one fault sets back an hour. `Webhook.verify` would refuse that. */
function verify(secret: string, headers: http.IncomingHttpHeaders, body: string): void {
  const signedAt = Number(headers['webhook-timestamp']) * SECOND;
  const expected = new Webhook(secret).sign(String(headers['webhook-id']), new Date(signedAt), body);
  if (!String(headers['webhook-signature']).split(' ').includes(expected)) throw new Error('Its signature is wrong');
  const isFresh = [0, HOUR].some((behind) => Math.abs(Date.now() - behind - signedAt) < 5 * MINUTE);
  if (!isFresh) throw new Error('Its signature is stale');
}

function receive({ ledger }: Rig, { url, headers }: http.IncomingMessage, body: string): void {
  const [, name = '', version] = url!.split('/');
  const id = String(headers['sendwell-request-id']);
  try {
    verify(secretOf(name, Number(version)), headers, body);
    const { data } = JSON.parse(body) as { data: Data };
    if (headers['x-version'] !== version) throw new Error('Its URL and its header are of different versions');
    if (Number(version) < data.versions[name]!) throw new Error('It has settings that were replaced before its event');
    if (name === 'oauth' && headers.authorization !== 'Bearer chaos') throw new Error('It has no token');
    const entry = ledger.find(`${data.tag} ${name}`)!;
    // The call was answered with the event's id, and only an arrival tells the request's.
    if (entry.id?.startsWith('evt_')) entry.id = id;
    ledger.arrive(entry, { id, attempt: Number(headers['sendwell-attempt']), at: Date.now() });
    entry.delivered = true;
  } catch (error) {
    ledger.breaches.push(`${id} arrived at ${url}: ${(error as Error).message}`);
  }
}

async function startEndpointServer(rig: Rig): Promise<string> {
  const server = http.createServer({ keepAliveTimeout: 0, requestTimeout: 0 }, (req, res) => {
    const answer = (body: string) => {
      if (req.url !== '/token') receive(rig, req, body);
      res.end(JSON.stringify({ access_token: 'chaos', expires_in: 2 }));
    };
    text(req).then(answer, () => {});
  });
  await once(server.listen({ port: 0, host: LOOPBACK, backlog: 4096 }).unref(), 'listening');
  return `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
}

export const events: Load = async (rig) => {
  const origin = await startEndpointServer(rig);
  const versions = Object.fromEntries(ENDPOINTS.map((name) => [name, 0]));
  const settingsOf = (name: string, version: number) => ({
    url: `${origin}/${name}/${version}`,
    headers: { 'x-version': String(version) },
    secret: secretOf(name, version),
    parallelism: name === 'limited' && version % 4 < 3 ? 20 + (version % 4) : null,
  });
  for (const key of ENDPOINTS) {
    const auth =
      key === 'oauth' ? { type: 'oauth2', token_url: `${origin}/token`, client_id: 'a', client_secret: 'b' } : null;
    await callUntilAnswered(rig, 'POST', '/v1/endpoints', {
      ...settingsOf(key, 0),
      key,
      auth,
      tenant: 'chaos',
      event_types: ['*'],
    });
  }

  async function publish(): Promise<void> {
    const data: Data = { tag: randomUUID(), versions: { ...versions } };
    const entries = ENDPOINTS.map((name) => rig.ledger.open({}, `${data.tag} ${name}`));
    const id = await callUntilAnswered(rig, 'POST', '/v1/events', {
      type: 'chaos',
      tenant: 'chaos',
      data,
      idempotency_key: data.tag,
    });
    if (id) for (const entry of entries) rig.ledger.acknowledge(entry, entry.arrivals[0]?.id ?? id);
  }

  /** None of its work may arrive, and none may be left at the end. */
  async function deleteWithBacklog(): Promise<void> {
    const endpoint = await callUntilAnswered(rig, 'POST', '/v1/endpoints', { url: `${origin}/deleted` });
    await callUntilAnswered(rig, 'POST', `/v1/endpoints/${endpoint}/pause`);
    await callUntilAnswered(rig, 'POST', '/v1/requests/batch', { requests: Array(DELETED_BACKLOG).fill({ endpoint }) });
    await callUntilAnswered(rig, 'DELETE', `/v1/endpoints/${endpoint}`);
  }

  async function change(random: Random): Promise<void> {
    const name = ENDPOINTS[random.below(ENDPOINTS.length)]!;
    const [path, version, pauses] = [`/v1/endpoints/${name}`, versions[name]! + 1, random.below(3) === 0];
    if (random.below(20) === 0) return deleteWithBacklog();
    if (pauses) await callUntilAnswered(rig, 'POST', `${path}/pause`);
    if (await callUntilAnswered(rig, 'PATCH', path, settingsOf(name, version))) versions[name] = version;
    if (pauses) await callUntilAnswered(rig, 'POST', `${path}/resume`);
  }

  let changing: Promise<unknown> | undefined;
  return {
    weight: 80,
    offer(random) {
      if (random.below(10) === 0) changing ??= change(random).finally(() => (changing = undefined));
      return { size: ENDPOINTS.length, done: publish() };
    },
    finish: async () => void (await changing),
  };
};
