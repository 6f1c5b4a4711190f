// Runs the functions of docs/other-languages.md against a real server.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { startSystem } from '../support/system.ts';

const [sending, verifying] = [
  ...readFileSync('docs/other-languages.md', 'utf8').matchAll(/^```python\n(.*?)^```/gms),
].map(([, code]) => code);

let system;
beforeAll(async () => (system = await startSystem()));
afterAll(() => system.close());

const python = (code, env = {}) =>
  promisify(execFile)('python3', ['-c', code], { env: { PATH: process.env.PATH, ...env } });

test('send stores one request although the first answer is lost, and reports a refusal', async () => {
  const receiver = await system.receiver();
  const lossy = await system.receiver(async ({ url, headers, text, index }, res) => {
    const answer = await system.post(url, text).set('Idempotency-Key', headers['idempotency-key']);
    return index === 0 ? void res.destroy() : { status: answer.status, body: answer.text };
  });
  const env = { SENDWELL_URL: lossy.url, SENDWELL_API_KEY: system.token };
  await python(sending.replace('https://example.com', receiver.url), env);
  expect(lossy.arrivals).toHaveLength(2);
  expect(await receiver.received()).toMatchObject([{ url: '/paid', text: '{"order":42}' }]);
  expect((await system.get('/v1/requests')).body.data.items).toHaveLength(1);

  const refused = sending.replace('https://example.com', 'ftp://a').replace('order-42-paid', 'other');
  await expect(python(refused, env)).rejects.toThrow('validation_error');
});

test('verify takes any body under the old and the new secret, and refuses what was changed or is old', async () => {
  const [project, receiver] = [await system.project(), await system.receiver()];
  const { current, previous } = (await project.post('/v1/signing-secrets/rotate').expect(200)).body.data;
  for (const content of [{ body: { a: 'é' } }, { raw_body_base64: '/wCA' }, { method: 'GET' }])
    await project.send({ url: receiver.url, ...content });
  const real = (await receiver.received(3)).map(({ headers, body }) => ({
    headers,
    body: body.toString('hex'),
    secret: current,
    late: 0,
  }));
  const [one] = real;
  const cases = [
    ...real,
    { ...one, secret: previous },
    { ...one, body: `${one.body}20` },
    { ...one, headers: { ...one.headers, 'webhook-id': 'é' } },
    { ...one, headers: {} },
    { ...one, late: 600 },
  ];
  const check = `
import json, os
now = time.time()
for case in json.loads(os.environ["CASES"]):
    time.time = lambda: now + case["late"]
    print(verify(case["secret"], case["headers"], bytes.fromhex(case["body"])))`;
  const { stdout } = await python(verifying + check, { CASES: JSON.stringify(cases) });
  expect(stdout.trim().split('\n')).toEqual([...Array(4).fill('True'), ...Array(4).fill('False')]);
});
