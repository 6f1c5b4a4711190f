import { randomBytes } from 'node:crypto';
import { signAssertion } from '@sendwell/core/jobs/assertion';
import { secretBytes } from '@sendwell/core/signing';
import { requireDelivery, requireJob, signDelivery, signJob, verifyDelivery, verifyJob } from '@sendwell/sdk/index';
import express from 'express';
import { Webhook } from 'standardwebhooks';
import supertest from 'supertest';

const newSecret = () => `whsec_${randomBytes(32).toString('base64')}`;
const [secret, other] = [newSecret(), newSecret()];
const BODY = '{"id": 9007199254740993, "name": "Zoë"}';
const VALUE = { id: 9007199254740993n, name: 'Zoë' };
const authority = { kind: 'request', user_id: 'u1', request_id: 'r1' };

const signed = ({ key = secret, at = new Date(), body = BODY } = {}) => ({
  'Webhook-Id': 'msg_1',
  'webhook-timestamp': String(Math.floor(at / 1000)),
  'webhook-signature': `v1,short ${new Webhook(key).sign('msg_1', at, body)}`,
  'content-type': 'application/json',
});

function asserted({ key = secret, at = Date.now(), body = BODY, ...claims } = {}) {
  const call = { sub: 'u1', aud: 'parse', job_id: 'j1', attempt: 2, original_request_id: 'r1', authority };
  const where = { method: 'POST', path: '/api/files/a%2Fb?x=1', ...claims };
  const token = signAssertion({ ...call, ...where }, Buffer.from(body), secretBytes(key), at);
  return { 'sendwell-assertion': token, 'content-type': 'application/json' };
}

const request = (headers, body = BODY, path = '/api/files/a%2Fb?x=1') =>
  new Request(`http://127.0.0.1${path}`, { method: 'POST', headers, body, duplex: 'half' });

describe('verifyDelivery', () => {
  test.each([[secret], [`${other}, ${secret}\n`], [[other, null, secret]]])(
    'accepts secrets form %#',
    async (secrets) => {
      const delivery = await verifyDelivery(request(signed()), { secrets });
      expect([delivery.webhookId, delivery.json()]).toEqual(['msg_1', VALUE]);
    },
  );

  test('accepts a request in parts', async () => {
    expect((await verifyDelivery({ headers: signed(), body: BODY }, { secrets: secret })).text()).toBe(BODY);
  });

  test.each([
    ['bad_signature', signed({ key: other })],
    ['bad_signature', signed({ body: '{}' })],
    ['bad_signature', { ...signed(), 'Webhook-Id': 'msg_2' }],
    ['expired', signed({ at: new Date(Date.now() - 400_000) })],
    ['expired', signed({ at: new Date(Date.now() + 400_000) })],
    ['expired', { ...signed(), 'webhook-timestamp': 'soon' }],
    ['missing_header', {}],
  ])('refuses as %s, case %#', async (reason, headers) => {
    await expect(verifyDelivery(request(headers), { secrets: secret })).rejects.toMatchObject({ reason });
  });

  test('stops reading an endless body', async () => {
    const endless = new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(65536)) });
    const verified = verifyDelivery(request(signed(), endless), { secrets: secret });
    await expect(verified).rejects.toMatchObject({ reason: 'too_large' });
  });

  test.each([[undefined], [''], [[null]], ['whsec_'], ['password']])('never verifies with the secret %p', (secrets) => {
    expect(() => requireDelivery({ secrets })).toThrow(/signing secret/);
  });

  test('says so when it is given a parsed body', async () => {
    await expect(verifyDelivery({ headers: signed(), body: {} }, { secrets: secret })).rejects.toThrow(/raw body/);
  });
});

describe('verifyJob', () => {
  const options = { secrets: [other, secret], operationId: 'parse' };

  test('gives who and what the job is for', async () => {
    const job = await verifyJob(request(asserted()), options);
    expect(job).toMatchObject({ jobId: 'j1', userId: 'u1', attempt: 2, originalRequestId: 'r1', authority });
    expect(job.json()).toEqual(VALUE);
  });

  test('allows for a prefix that a proxy removed', async () => {
    const job = await verifyJob(request(asserted(), BODY, '/files/a%2Fb?x=1'), { ...options, strippedPrefix: '/api/' });
    expect(job.operationId).toBe('parse');
  });

  const unsigned = asserted()['sendwell-assertion'].replace(/^[^.]+(\..+\.).+$/, `${btoa('{"alg":"none"}')}$1`);

  test.each([
    ['bad_signature', asserted({ key: newSecret() })],
    ['bad_signature', { 'sendwell-assertion': unsigned }],
    ['bad_signature', { 'sendwell-assertion': `${asserted()['sendwell-assertion']}.more` }],
    ['bad_signature', { 'sendwell-assertion': 'nonsense' }],
    ['expired', asserted({ at: Date.now() - 70_000 })],
    ['wrong_call', asserted({ aud: 'purge' })],
    ['wrong_call', asserted({ method: 'PUT' })],
    ['wrong_call', asserted({ path: '/api/files/a%2Fb?x=2' })],
    ['wrong_call', asserted({ body: '' })],
    ['missing_header', signed()],
  ])('refuses as %s, case %#', async (reason, headers) => {
    await expect(verifyJob(request(headers), options)).rejects.toMatchObject({ reason });
  });
});

describe('express', () => {
  function post(middleware, path, headers) {
    const router = express
      .Router()
      .use(middleware, (req, res) => res.send(`${req.body.id} ${Object.keys(res.locals)}`));
    const app = express().use('/api', router);
    app.use((error, _req, res, _next) => res.status(error.status ?? 500).send(error.message));
    return supertest(app).post(path).set(headers).send(BODY);
  }
  const delivery = requireDelivery({ secrets: secret });

  test.each([
    ['alone', [delivery]],
    ['before express.json', [delivery, express.json()]],
    ['after express.raw', [express.raw({ type: '*/*' }), delivery]],
    ['after a parser that keeps rawBody', [express.json({ verify: (req, _, raw) => (req.rawBody = raw) }), delivery]],
  ])('passes a delivery on %s', async (_name, middleware) => {
    expect((await post(middleware, '/api', signed())).text).toBe('9007199254740993 delivery');
  });

  test('answers 401 to a forgery', async () => {
    const { status, body } = await post([delivery], '/api', signed({ key: other }));
    expect([status, body.code]).toEqual([401, 'bad_signature']);
  });

  test('fails with a status that is retried when a parser took the body', async () => {
    const { status, text } = await post([express.json(), delivery], '/api', signed());
    expect([status, text]).toEqual([500, expect.stringContaining('before express.json()')]);
  });

  test('checks a job against the whole path, under a router too', async () => {
    const job = [requireJob({ secrets: secret })];
    expect((await post(job, '/api/files/a%2Fb?x=1', asserted())).text).toBe('9007199254740993 job');
    expect((await post(job, '/api/files/other?x=1', asserted())).status).toBe(401);
  });
});

describe('signed calls for tests', () => {
  test('a delivery passes the Standard Webhooks library and the middleware', async () => {
    const { headers, body } = signDelivery({ secrets: [secret, other], body: VALUE, webhookId: 'msg_7', attempt: 3 });
    expect(new Webhook(secret).verify(body, headers)).toMatchObject({ name: 'Zoë' });
    const app = express().use(requireDelivery({ secrets: secret }), (req, res) => {
      res.send(`${req.body.id} ${res.locals.delivery.webhookId} ${res.locals.delivery.attempt}`);
    });
    await supertest(app).post('/').set(headers).send(body).expect(200, '9007199254740993 msg_7 3');
  });

  test('a delivery can be made too old', async () => {
    const old = signDelivery({ secrets: secret, rawBody: 'a=1', signedAt: new Date(0) });
    await expect(verifyDelivery(old, { secrets: secret })).rejects.toMatchObject({ reason: 'expired' });
  });

  test('a job verifies for its own path only', async () => {
    const call = signJob({ secrets: secret, operationId: 'parse', userId: 'u1', url: '/files/1?x=1', body: VALUE });
    const job = await verifyJob(call, { secrets: secret, operationId: 'parse' });
    expect([job.userId, job.json()]).toEqual(['u1', VALUE]);
    const elsewhere = verifyJob({ ...call, url: '/files/2' }, { secrets: secret });
    await expect(elsewhere).rejects.toMatchObject({ reason: 'wrong_call' });
  });
});
