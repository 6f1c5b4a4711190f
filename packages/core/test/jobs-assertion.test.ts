import { createHash, randomBytes } from 'node:crypto';
import { jwtVerify } from 'jose';
import { signAssertion } from '../src/jobs/assertion.ts';

const key = randomBytes(32);
const now = Date.parse('2030-01-01T00:00:00Z');
const call = {
  sub: 'zoë',
  aud: 'parseFile',
  job_id: 'job_1',
  attempt: 2,
  original_request_id: 'r-1',
  authority: { kind: 'request', user_id: 'zoë', request_id: 'r-1' },
  method: 'POST',
  path: '/files/1?mode=fast',
};
const verify = (token, secret, at) => jwtVerify(token, secret, { algorithms: ['HS256'], currentDate: new Date(at) });

test.each([Buffer.from('{"a":1}'), Buffer.alloc(0)])('an independent JWT library reads every claim', async (body) => {
  const { payload } = await verify(signAssertion(call, body, key, now), key, now);
  const body_sha256 = createHash('sha256').update(body).digest('hex');
  expect(payload).toEqual({ ...call, body_sha256, iat: now / 1000, exp: now / 1000 + 60 });
});

test('it holds for 60 seconds, under its own key alone', async () => {
  const token = signAssertion(call, Buffer.alloc(0), key, now);
  await verify(token, key, now + 59_000);
  await expect(verify(token, key, now + 60_000)).rejects.toMatchObject({ code: 'ERR_JWT_EXPIRED' });
  await expect(verify(token, randomBytes(32), now)).rejects.toThrow('signature verification failed');
});
