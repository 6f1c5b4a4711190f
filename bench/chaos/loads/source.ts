// A provider calls a source until it gets a 200, and now and then once more. Each call must arrive, signed as it was.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { sign } from '@octokit/webhooks-methods';
import { callUntilAnswered, MAX_TRIES } from '../calls.ts';
import { acknowledgeEvent, arriveForEvent, serve } from '../tenant.ts';
import type { Load } from './load.ts';

const SECRET = 'chaos';

export const source: Load = async (rig) => {
  const { ledger, apis } = rig;
  const origin = await serve(async ({ headers }, body, res) => {
    const isSigned = headers['x-hub-signature-256'] === (await sign(SECRET, body));
    if (isSigned) arriveForEvent(ledger, body, headers).delivered = true;
    else ledger.breaches.push(`${String(headers['sendwell-request-id'])} arrived without its provider's signature`);
    res.end();
  });
  const settings = { key: 'chaos', scheme: 'github', secret: SECRET };
  const { pathname } = new URL((await callUntilAnswered<{ url: string }>(rig, 'POST', '/v1/sources', settings))!.url);
  await callUntilAnswered(rig, 'POST', '/v1/endpoints', { source: 'chaos', url: origin });

  async function call(times: number): Promise<void> {
    const entry = ledger.open({}, randomUUID());
    const headers = { 'x-github-delivery': entry.tag, 'x-hub-signature-256': await sign(SECRET, entry.tag) };
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const { client } = apis[tries % apis.length]!;
      const reply = await client.raw('POST', pathname, entry.tag, headers).catch(() => undefined);
      if (reply?.status === 200) {
        // A source tells no id.
        if (entry.id === undefined) acknowledgeEvent(ledger, [entry], `evt_${entry.tag}`);
        if (--times === 0) return;
      } else if (reply && reply.status !== 503) return void ledger.breaches.push(`A source answered ${reply.status}`);
      else await sleep(250);
    }
    ledger.breaches.push(`A call to a source was refused ${MAX_TRIES} times in a row`);
  }

  return { weight: 40, offer: (random) => ({ size: 1, done: call(random.below(5) === 0 ? 2 : 1) }) };
};
