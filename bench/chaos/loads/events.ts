// Events fan out to endpoints that are changed all the while. Each change gives an endpoint a new version, which its URL,
// a header and its secret all carry. An arrival must show one version throughout, and none older than its event.
import { hash, randomUUID } from 'node:crypto';
import type http from 'node:http';
import { HOUR, MINUTE, SECOND } from '@sendwell/core/time';
import { Webhook } from 'standardwebhooks';
import { callUntilAnswered } from '../calls.ts';
import type { Random } from '../random.ts';
import type { Rig } from '../rig.ts';
import { acknowledgeEvent, arriveForEvent, serve } from '../tenant.ts';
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
    arriveForEvent(ledger, `${data.tag} ${name}`, headers).delivered = true;
  } catch (error) {
    ledger.breaches.push(`${id} arrived at ${url}: ${(error as Error).message}`);
  }
}

export const events: Load = async (rig) => {
  const origin = await serve((req, body, res) => {
    if (req.url !== '/token') receive(rig, req, body);
    res.end(JSON.stringify({ access_token: 'chaos', expires_in: 2 }));
  });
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
    const event = await callUntilAnswered(rig, 'POST', '/v1/events', {
      type: 'chaos',
      tenant: 'chaos',
      data,
      idempotency_key: data.tag,
    });
    if (event) acknowledgeEvent(rig.ledger, entries, event.id);
  }

  /** None of its work may arrive, and none may be left at the end. */
  async function deleteWithBacklog(): Promise<void> {
    const endpoint = (await callUntilAnswered(rig, 'POST', '/v1/endpoints', { url: `${origin}/deleted` }))?.id;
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
