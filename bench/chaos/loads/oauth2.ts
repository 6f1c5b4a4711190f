// Each tenant here has one endpoint, whose OAuth2 server is difficult in a way of its own.
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOUR, SECOND } from '@sendwell/core/time';
import type { Rig } from '../rig.ts';
import { Spells } from '../spells.ts';
import { serve, startTenant } from '../tenant.ts';
import { TokenIssuer } from '../token-issuer.ts';
import type { Load } from './load.ts';

const LIFE_MS = 3 * SECOND;
const SPELL_MS = 3 * SECOND;
const TICK_MS = 100;
/** Work is sent at least this often, so that some meets the last second of a token. */
const GAP_MS = 400;

const reply = (res: ServerResponse, status: number, json: object, headers = {}) =>
  res.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(json));

interface Partner {
  issuer: TokenIssuer;
  grant?: (res: ServerResponse) => unknown;
  /** Runs before the API looks at a call's token. */
  onCall?: () => void;
  /** What the API answers to a dead token. */
  refusal?: number;
}

async function startPartner(rig: Rig, name: string, { issuer, grant, onCall, refusal = 401 }: Partner) {
  const token_url = await serve((_req, _body, res) => {
    grant?.(res);
    if (!res.writableEnded) reply(res, 200, issuer.grant());
  });
  return startTenant(rig, name, {
    endpoints: 1,
    auth: { type: 'oauth2', token_url, client_id: name, client_secret: 'secret' },
    intercept({ headers }, res) {
      onCall?.();
      const token = headers.authorization?.replace('Bearer ', '') ?? '';
      if (!issuer.accepts(token)) reply(res, refusal, { error: 'invalid_token' });
    },
  });
}

export const oauth2: Load = async (rig) => {
  // This clock stands still while the rig is stalled, so a token that was sent in time is not read too late.
  let now = 0;
  setInterval(() => (now += TICK_MS), TICK_MS).unref();
  const issuerOf = (lifeMs: number) => new TokenIssuer(lifeMs, () => now);

  async function refusing(name: string, refuse: (res: ServerResponse) => unknown) {
    const spells = new Spells(SPELL_MS);
    const tenant = await startPartner(rig, name, {
      issuer: issuerOf(LIFE_MS),
      grant: (res): unknown => spells.strike(tenant.owed) && refuse(res),
    });
    return { tenant, spells };
  }
  const refused = await refusing('refused', (res) => reply(res, 401, { error: 'invalid_client' }));
  const throttled = await refusing('throttled', (res) => reply(res, 429, {}, { 'retry-after': '2' }));

  // Its API answers a dead token with 200. Sendwell cannot see that, so work that is sent with one is lost.
  const repeater = issuerOf(LIFE_MS);
  const repeating = await startPartner(rig, 'repeating', {
    issuer: repeater,
    grant: (res) => reply(res, 200, repeater.repeat()),
    refusal: 200,
  });

  const [revoker, revocations] = [issuerOf(HOUR), new Spells(SPELL_MS)];
  const revoked = await startPartner(rig, 'revoked', {
    issuer: revoker,
    onCall(): void {
      const before = revocations.count;
      revocations.strike(revoked.owed);
      if (revocations.count > before) revoker.revokeAll();
    },
  });

  const tenants = [refused.tenant, throttled.tenant, repeating, revoked];
  let goesOn = true;
  async function publish(): Promise<void> {
    while (goesOn) await Promise.all([sleep(GAP_MS), ...tenants.map((tenant) => tenant.publish())]);
  }
  const publishing = publish();

  return {
    async finish() {
      goesOn = false;
      for (const spells of [refused.spells, throttled.spells, revocations]) spells.end();
      await publishing;
      return (
        `OAuth2: ${refused.spells.count} spells of refused credentials, ${throttled.spells.count} of 429, ` +
        `${revocations.count} revocations, ${repeater.spentGrants} grants with expires_in 0`
      );
    },
  };
};
