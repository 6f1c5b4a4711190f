import { useDns } from '../support/dns.ts';
import { startSystem } from '../support/system.ts';

const dns = useDns({ 'moved.test': ['127.0.0.1'] });

let system, receiver, connections;
beforeAll(async () => {
  system = await startSystem({ env: { SENDWELL_ALLOW_DESTINATIONS: '127.0.0.2/32' } });
  receiver = await system.receiver();
  connections = 0;
  receiver.server.on('connection', () => connections++);
});
afterAll(() => system.close());

test.each(['[::ffff:127.0.0.1]', '2130706433', '0x7f.1', 'LOCALHOST.', '[::1]'])(
  'refuses %s, as a callback too',
  async (host) => {
    const url = `https://${host}:${receiver.port}/`;
    const { details } = (
      await system.post('/v1/requests', { url, callback_url: url, failure_callback_url: url }).expect(422)
    ).body.error;
    expect(Object.keys(details).sort()).toEqual(['callback_url', 'failure_callback_url', 'url']);
    await system.post(`/v1/send/${url}`).expect(422);
  },
);

test('checks the address that a name has when it is connected to', async () => {
  const detail = await system.reaches(await system.send({ url: `https://moved.test:${receiver.port}/` }), 'failed');
  // Once for each address family.
  expect(dns.asked.filter((name) => name === 'moved.test')).toHaveLength(2);
  expect(detail).toMatchObject({
    failure_reason: 'undeliverable',
    error_message: expect.stringMatching(/not a public address/),
  });
  expect(connections).toBe(0);
});

test('checks an address again when it is sent to', async () => {
  const lenient = await system.addApi({ SENDWELL_ALLOW_DESTINATIONS: '127.0.0.0/8' });
  const response = await fetch(`${lenient.url}/v1/send/${receiver.url}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${system.token}` },
  });
  expect((await system.reaches((await response.json()).data.id, 'failed')).failure_reason).toBe('undeliverable');
  expect(connections).toBe(0);
});
