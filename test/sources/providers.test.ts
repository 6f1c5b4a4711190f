import { createHmac, hash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { verify } from '@octokit/webhooks-methods';
import { Webhook } from 'standardwebhooks';
import { endpointProject, isSignedWith, startEndpointSystem } from '../support/endpoints.ts';
import { addSource, fromGitHub, fromStripe, SECRET, stripeEventOf } from '../support/sources.ts';

let system;
beforeAll(async () => {
  system = await startEndpointSystem();
});
afterAll(() => system.close());

const setUp = async (scheme, more?) => {
  const [project, receiver] = [await endpointProject(system), await system.receiver()];
  return { project, receiver, source: await addSource(project, scheme, receiver, more) };
};

const hmac = (text, encoding = 'hex', algorithm = 'sha256') =>
  createHmac(algorithm, SECRET).update(text).digest(encoding);
const FORM = { 'content-type': 'application/x-www-form-urlencoded' };
const standard = (prefix) => ({
  scheme: 'standard-webhooks',
  body: '{"type": "user.created"}',
  type: 'user.created',
  sign: (body, time) => ({
    [`${prefix}-id`]: 'msg_1',
    [`${prefix}-timestamp`]: time,
    [`${prefix}-signature`]: new Webhook(SECRET).sign('msg_1', new Date(time * 1000), body),
  }),
  timeOf: (headers) => headers[`${prefix}-timestamp`],
});
const slackLike = (signature, timestamp) => ({
  sign: (body, time) => ({ [signature]: `v0=${hmac(`v0:${time}:${body}`)}`, [timestamp]: time }),
  timeOf: (headers) => headers[timestamp],
});
const shopify = (prefix) => ({
  scheme: 'shopify',
  type: 'orders/create',
  sign: (body) => ({
    [`${prefix}shopify-hmac-sha256`]: hmac(body, 'base64'),
    [`${prefix}shopify-webhook-id`]: '1',
    [`${prefix}shopify-topic`]: 'orders/create',
  }),
});

// Each `sign` is written from the provider's own description, and shares nothing with the product's schemes.
const PROVIDERS = {
  Shopify: shopify('x-'),
  "Shopify's events": shopify(''),
  Slack: {
    scheme: 'slack',
    body: '{"type": "event_callback", "event_id": "Ev1", "event": {"type": "app_mention"}}',
    type: 'app_mention',
    ...slackLike('x-slack-signature', 'x-slack-request-timestamp'),
  },
  "Slack's commands": {
    scheme: 'slack',
    body: 'command=%2Fdeploy&text=now',
    headers: FORM,
    type: 'command',
    hasId: false,
    ...slackLike('x-slack-signature', 'x-slack-request-timestamp'),
  },
  Zoom: {
    scheme: 'zoom',
    body: '{"event": "meeting.started"}',
    type: 'meeting.started',
    hasId: false,
    ...slackLike('x-zm-signature', 'x-zm-request-timestamp'),
  },
  Paddle: {
    scheme: 'paddle',
    body: '{"event_id": "evt_1", "event_type": "transaction.paid"}',
    type: 'transaction.paid',
    sign: (body, time) => ({ 'paddle-signature': `ts=${time};h1=${hmac(`${time}:${body}`)}` }),
    timeOf: (headers) => /ts=(\d+)/.exec(headers['paddle-signature'])[1],
  },
  Linear: {
    scheme: 'linear',
    body: '{"type": "Issue", "action": "create"}',
    type: 'Issue.create',
    sign: (body) => ({ 'linear-signature': hmac(body), 'linear-delivery': '1' }),
  },
  Meta: {
    scheme: 'meta',
    body: '{"entry": [{"changes": [{"field": "messages", "value": "\\u00e9"}]}]}',
    type: 'messages',
    hasId: false,
    sign: (body) => ({ 'x-hub-signature-256': `sha256=${hmac(body)}` }),
  },
  Twilio: {
    scheme: 'twilio',
    body: 'To=%2B1555&Body=Hi+there',
    headers: FORM,
    type: 'received',
    sign: (_body, _time, url) => ({
      'x-twilio-signature': hmac(`${url}BodyHi thereTo+1555`, 'base64', 'sha1'),
      'i-twilio-idempotency-token': '1',
    }),
  },
  GitLab: {
    scheme: 'gitlab',
    type: 'Push_Hook',
    sign: () => ({ 'x-gitlab-token': SECRET, 'x-gitlab-event': 'Push Hook', 'idempotency-key': '1' }),
  },
  'Standard Webhooks': standard('webhook'),
  Svix: standard('svix'),
  'a scheme of your own': {
    scheme: {
      header: 'X-Sig',
      value: '{timestamp}.{signature}',
      signed: '{id}|{timestamp}|{body}',
      id_field: 'a.id',
      type_field: 'a.kind',
    },
    body: '{"a": {"id": 12345678901234567891, "kind": "made"}}',
    type: 'made',
    sign: (body, time) => ({ 'x-sig': `${time}.${hmac(`12345678901234567891|${time}|${body}`)}` }),
    timeOf: (headers) => headers['x-sig'].split('.')[0],
  },
};

test.concurrent.each(Object.keys(PROVIDERS))(
  'a call from %s is verified, typed, kept once and signed anew',
  async (name) => {
    const { scheme, body = '{}', headers, type, sign, timeOf, hasId = true } = PROVIDERS[name];
    const { project, receiver, source } = await setUp(scheme);
    const now = Math.floor(Date.now() / 1000);
    const signed = (time) => ({
      body,
      query: '?a=b%20c',
      headers: { ...headers, ...sign(body, String(time), `${source.url}?a=b%20c`) },
    });
    const statuses = [(await source.call(signed(now - 100))).status, (await source.call(signed(now - 100))).status];
    expect(statuses).toEqual([200, 200]);
    const other = await addSource(project, scheme, undefined, { key: 'other', secret: 'whsec_b3RoZXI=' });
    expect((await other.call(signed(now))).status).toBe(401);
    expect((await source.call(signed(now - 400))).status).toBe(timeOf ? 401 : 200);

    const { items } = await project.read('/events?source_id=provider');
    expect(items).toHaveLength(hasId ? 1 : timeOf ? 2 : 3);
    expect(items[0]).toMatchObject({ type, source_id: source.id, result: expect.any(String) });
    const [arrival] = await receiver.received();
    const time = timeOf?.(arrival.headers) ?? now;
    expect(Number(time)).toBeGreaterThan(now - 50);
    expect([arrival.url, arrival.text]).toEqual(['/hook?a=b%20c', body]);
    for (const [header, value] of Object.entries(sign(body, time, `${receiver.url}/hook?a=b%20c`)))
      expect(scheme === 'standard-webhooks' ? arrival.headers[header].split(' ')[0] : arrival.headers[header]).toBe(
        value,
      );
    const own = new Webhook(source.endpoint.secret);
    const sentAt = new Date(arrival.headers['webhook-timestamp'] * 1000);
    expect(arrival.headers['webhook-signature']).toContain(own.sign(arrival.headers['webhook-id'], sentAt, body));
  },
);

test.concurrent("Stripe's and GitHub's own checks pass, also on a replay", async () => {
  const { project, receiver, source } = await setUp('stripe');
  const github = await addSource(project, 'github', receiver, { key: 'github' });
  const { body, headers } = fromStripe({ id: 'evt_1' }, { timestamp: Math.floor(Date.now() / 1000) - 290 });
  const rotating = headers['stripe-signature'].replace(',v1=', `,v0=00,v1=${'0'.repeat(64)},v1=`);
  await source.call({ body, headers: { 'stripe-signature': rotating } });
  const [request] = await project.listed('status=succeeded', 1);
  await project.post(`/v1/requests/${request.id}/replay`).expect(201);
  await receiver.received(2);
  await github.call(await fromGitHub('a'));
  const [first, replay, pull] = await receiver.received(3);
  expect([first, replay].map((each) => stripeEventOf(each).id)).toEqual(['evt_1', 'evt_1']);
  expect(isSignedWith(source.endpoint.secret, replay)).toBe(true);
  expect(await verify(SECRET, pull.text, pull.headers['x-hub-signature-256'])).toBe(true);
  expect((await project.read('/events?type=pull_request.opened')).items).toHaveLength(1);
});

test.concurrent("Twilio's JSON counts only with the hash that its URL signs, and is answered with TwiML", async () => {
  const { source, receiver } = await setUp('twilio');
  const query = `?bodySHA256=${hash('sha256', '{"a":1}')}`;
  const headers = { 'x-twilio-signature': hmac(source.url + query, 'base64', 'sha1') };
  expect((await source.call({ query, headers, body: '{"a":2}' })).status).toBe(401);
  const response = await source.call({ query, headers, body: '{"a":1}' });
  expect([response.headers.get('content-type'), await response.text()]).toEqual(['text/xml', '<Response/>']);
  expect((await receiver.received())[0].url).toBe(`/hook${query}`);
});

test.concurrent('nothing large is parsed or unpacked for a caller who has not been verified', async () => {
  const { project, receiver, source } = await setUp('twilio');
  const forged = await source.call({ body: 'a&'.repeat(200_000), headers: { ...FORM, 'x-twilio-signature': 'AA==' } });
  expect([forged.status, await forged.text()]).toEqual([401, expect.stringContaining('at most 256 KB')]);

  const github = await addSource(project, 'github', receiver, { key: 'github' });
  const body = gzipSync(Buffer.alloc(100_000));
  await github.call({ body, headers: { 'content-encoding': 'gzip', 'x-hub-signature-256': `sha256=${hmac(body)}` } });
  expect((await receiver.received())[0]).toMatchObject({ body, headers: { 'content-encoding': 'gzip' } });
});

test.concurrent('handshakes are answered and make no event, and a stranger gets nothing signed', async () => {
  const project = await endpointProject(system);
  const add = (scheme, more?) => addSource(project, scheme, undefined, { key: scheme, ...more });
  const [slack, zoom, meta, graph, openAi] = await Promise.all([
    add('slack'),
    add('zoom'),
    add('meta', { verify_token: 'open' }),
    add('none'),
    add('standard-webhooks'),
  ]);
  const time = String(Math.floor(Date.now() / 1000));
  const signedBy = (name, body) => ({ body, headers: PROVIDERS[name].sign(body, time) });
  const answer = async (pending) => [(await pending).status, await (await pending).text()];

  const challenge = signedBy('Slack', '{"type": "url_verification", "challenge": "c"}');
  expect(await answer(slack.call(challenge))).toEqual([200, '{"challenge":"c"}']);
  expect(await answer(slack.call({ body: 'ssl_check=1&token=x', headers: FORM }))).toEqual([200, '']);
  const validation = signedBy('Zoom', '{"event": "endpoint.url_validation", "payload": {"plainToken": "p"}}');
  expect(await (await zoom.call(validation)).json()).toEqual({ plainToken: 'p', encryptedToken: hmac('p') });
  expect((await zoom.call({ body: validation.body })).status).toBe(401);
  const subscribe = (token) =>
    meta.call({ method: 'GET', query: `?hub.mode=subscribe&hub.verify_token=${token}&hub.challenge=42` });
  expect([await answer(subscribe('open')), (await subscribe('shut')).status]).toEqual([[200, '42'], 401]);
  expect(await answer(graph.call({ query: '?validationToken=a%3A+b' }))).toEqual([200, 'a: b']);
  const { body, headers } = signedBy('Standard Webhooks', '{}');
  const response = await openAi.call({ body, headers: { ...headers, 'webhook-challenge': 'c' } });
  expect(response.headers.get('webhook-challenge-response')).toBe(
    new Webhook(SECRET).endpointVerificationResponse('c'),
  );
  expect((await project.read('/events')).items).toEqual([]);
});
