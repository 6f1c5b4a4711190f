import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DestinationGuard } from '@sendwell/core/guard';
import { loadSettings } from '@sendwell/core/settings';
import { HttpSender } from '@sendwell/deliverer/execute/http/sender';
import { generate } from 'selfsigned';
import { spawnSendwell } from '../support/binary.ts';
import { useDns } from '../support/dns.ts';
import { startProxy } from '../support/proxy.ts';
import { startRawServer } from '../support/raw-server.ts';
import { startSystem } from '../support/system.ts';
import { startTlsServer } from '../support/tls.ts';
import { until } from '../support/until.ts';

const CREDENTIALS = 'sendwell:p@ss/wörd';
const dns = useDns({ 'allowed.test': ['127.0.0.1'], 'private.test': ['127.0.0.2'] });

let system, proxy, env;
beforeAll(async () => {
  proxy = await startProxy(CREDENTIALS);
  env = {
    SENDWELL_PROXY: `http://sendwell:${encodeURIComponent('p@ss/wörd')}@127.0.0.1:${proxy.port}`,
    SENDWELL_ALLOW_DESTINATIONS: '127.0.0.1,listed.test',
  };
  system = await startSystem({ env });
});
afterAll(async () => {
  await system.close();
  proxy.stop();
  expect(JSON.stringify(system.logs)).not.toMatch(/p@ss|p%40ss|c2VuZHdlbGw6/);
});
beforeEach(() => (proxy.asked.length = 0));

const ends = async (url, status) => system.reaches(await system.send({ url, max_attempts: 1 }), status);

test('plain HTTP is forwarded with the credentials, and the name is left to the proxy', async () => {
  const receiver = await system.receiver();
  const url = `http://listed.test:${receiver.port}/hook?a=1`;
  await system.reaches(await system.send({ url, body: { a: 1 } }), 'succeeded');
  expect(proxy.asked).toEqual([`POST ${url}`]);
  expect(receiver.arrivals).toMatchObject([{ text: '{"a":1}', headers: { host: `listed.test:${receiver.port}` } }]);
  expect(dns.asked).not.toContain('listed.test');
});

test("HTTPS goes through a tunnel that is reused, and the destination never sees the proxy's credentials", async () => {
  const extensions = [{ name: 'subjectAltName', altNames: [{ type: 2, value: 'listed.test' }] }];
  const pems = await generate([{ name: 'commonName', value: 'listed.test' }], { keyType: 'ec', extensions });
  const seen = [];
  const server = https.createServer({ key: pems.private, cert: pems.cert }, ({ socket, headers }, res) => {
    seen.push([socket.servername, headers['proxy-authorization']]);
    res.end();
  });
  const { port } = (await once(server.listen(0, '127.0.0.1'), 'listening')) && server.address();
  // Only a new process can be told to trust another certificate.
  const dir = mkdtempSync(join(tmpdir(), 'sendwell-proxy-'));
  writeFileSync(join(dir, 'ca.pem'), pems.cert);
  const own = await startSystem({ env, deliverers: 0 });
  const deliverer = spawnSendwell(['deliverer'], { ...own.env, NODE_EXTRA_CA_CERTS: join(dir, 'ca.pem') });
  try {
    const send = (host) => own.send({ url: `https://${host}:${port}/`, max_attempts: 1, concurrency_key: 'in turn' });
    for (const id of [await send('listed.test'), await send('listed.test')]) await own.reaches(id, 'succeeded');
    expect(proxy.asked).toEqual([`CONNECT listed.test:${port}`]);
    expect((await own.reaches(await send('127.0.0.1'), 'failed')).error_message).toMatch(/ALTNAME_INVALID/);
    expect(seen).toEqual([1, 2].map(() => ['listed.test', undefined]));
  } finally {
    await deliverer.stop('SIGKILL');
    await own.close();
    server.close();
    rmSync(dir, { recursive: true });
  }
});

test('the guard judges the address of a name, and the proxy is given that very address', async () => {
  const server = await startTlsServer();
  const { port } = new URL(server.url);
  expect((await ends(`https://private.test:${port}`, 'failed')).failure_reason).toBe('undeliverable');
  expect(proxy.asked).toEqual([]);
  expect((await ends(`https://allowed.test:${port}`, 'failed')).error_message).toMatch(/self-signed certificate/);
  expect(proxy.asked).toEqual([`CONNECT 127.0.0.1:${port}`]);
  server.close();
});

test.each(['http', 'https'])(
  'over %s, what the proxy says of a destination is recorded as its word',
  async (scheme) => {
    const closed = await startRawServer(() => {});
    closed.close();
    const url = `${scheme}://127.0.0.1:${closed.port}`;
    expect((await ends(url, 'failed')).attempts).toMatchObject([
      { response_status_code: null, error_message: 'The proxy could not reach the destination (HTTP 502)' },
    ]);
    proxy.forbidden.add(closed.port);
    expect((await ends(url, 'failed')).error_message).toMatch('The proxy does not allow the destination (HTTP 403)');
  },
);

test('work waits and spends no attempt while the proxy is down or refuses the credentials', async () => {
  const [receiver, secure] = [await system.receiver(), await startTlsServer()];
  proxy.stop();
  proxy.credentials = 'changed:since';
  const ids = await Promise.all([receiver, secure].map(({ url }) => system.send({ url, max_attempts: 1 })));
  await until(() => system.logs.some(({ error }) => /SENDWELL_PROXY cannot be used/.test(error)));
  await proxy.start();
  await until(() => ['POST', 'CONNECT'].every((method) => proxy.asked.some((line) => line.startsWith(method))));
  proxy.credentials = CREDENTIALS;
  expect((await system.reaches(ids[0], 'succeeded')).attempts).toHaveLength(1);
  expect((await system.reaches(ids[1], 'failed')).error_message).toMatch(/self-signed certificate/);
  secure.close();
});

describe('Tinyproxy', () => {
  // These are the heads that version 1.11.1 sends.
  const ownPage = (status) => `HTTP/1.0 ${status}\r\nServer: tinyproxy/1.11.1\r\nConnection: close\r\n\r\n`;
  const passedOn = (server) => `HTTP/1.1 401 No\r\nVia: 1.1 host (tinyproxy/1.11.1)\r\nServer: ${server}\r\n\r\n`;
  const local = { failure: { type: 'local', message: expect.stringMatching(/other credentials .*HTTP 401/) } };

  test.each([
    ['its 401 to a tunnel is a local fault', 'https', ownPage('401 Unauthorized'), local],
    ['its 401 to plain HTTP is a local fault', 'http', ownPage('401 Unauthorized'), local],
    ['its error page is no response', 'http', ownPage('500 Unable to connect'), { failure: { type: 'broken' } }],
    ["a destination's 401 is a response", 'http', passedOn('nginx'), { response: { status: 401 } }],
    ['so is that of a destination with its name', 'http', passedOn('tinyproxy/1.11.1'), { response: { status: 401 } }],
  ])('%s', async (_name, scheme, head, expected) => {
    const server = await startRawServer((socket) => void socket.end(head));
    const sender = new HttpSender(new DestinationGuard(['listed.test']), 1, { host: '127.0.0.1', port: server.port });
    const outgoing = { method: 'GET', headers: {}, body: Buffer.alloc(0), timeoutMs: 15_000, keepBytes: () => 0 };
    const exchange = await sender.send({ ...outgoing, url: `${scheme}://listed.test/` });
    sender.abort();
    server.close();
    expect(exchange).toMatchObject(expected);
  });
});

test('the setting is checked at the start, without repeating it', () => {
  const read = (SENDWELL_PROXY) => loadSettings({ ...system.env, SENDWELL_PROXY }).proxy;
  expect(read('Proxy.internal:3128')).toEqual({ host: 'proxy.internal', port: 3128, authorization: undefined });
  expect(loadSettings({ ...system.env, SENDWELL_PROXY: '', HTTPS_PROXY: env.SENDWELL_PROXY }).proxy).toBeUndefined();
  for (const bad of ['socks5://proxy:1080', 'http://me:hunter2/x@proxy', 'http://proxy/path']) {
    expect(() => read(bad)).toThrow(/^SENDWELL_PROXY must look like (?!.*hunter2)/);
  }
});
