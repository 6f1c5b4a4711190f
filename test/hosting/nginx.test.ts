import { spawnSync } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Agent, request } from 'undici';
import { spawnSendwell } from '../support/binary.ts';
import { startReceiver } from '../support/receiver.ts';
import { startNginx } from '../support/servers.ts';
import { testEnv } from '../support/system.ts';
import { until } from '../support/until.ts';

const dir = mkdtempSync(join(tmpdir(), 'sendwell-sockets-'));
const sockets = [join(dir, '1.sock'), join(dir, '2.sock')];
const processes = [];
let env, nginx, dispatcher, receiver;

function serve(index) {
  processes[index] = spawnSendwell(['serve'], { ...env, SENDWELL_SOCKET: sockets[index] });
  return processes[index].prints(/The deliverer is ready/);
}

async function post(path, body, headers) {
  headers = { authorization: `Bearer ${env.SENDWELL_API_KEY}`, ...headers };
  const response = await request(nginx.url, { dispatcher, method: 'POST', path, headers, body });
  await response.body.dump();
  return response.statusCode;
}

beforeAll(async () => {
  chmodSync(dir, 0o755);
  env = await testEnv();
  [nginx, receiver] = await Promise.all([
    startNginx(sockets.map((path) => `unix:${path}`)),
    startReceiver(),
    serve(0),
    serve(1),
  ]);
  dispatcher = new Agent({ connect: { ca: nginx.ca } });
});

afterAll(async () => {
  await Promise.all([...processes.map((each) => each.stop('SIGKILL')), dispatcher.close(), receiver.close()]);
  await nginx.close();
  rmSync(dir, { recursive: true });
});

test('nginx finds nothing wrong with the example file', () => {
  const { status, stderr } = spawnSync('nginx', ['-t', ...nginx.args], { encoding: 'utf8' });
  expect(stderr).not.toContain('[warn]');
  expect(status).toBe(0);
});

test('a quick send passes through unchanged, with a long URL, large headers and a body of 1 MiB', async () => {
  const path = `/a//b%2Fc?token=${'t'.repeat(8000)}`;
  const value = 'v'.repeat(7000);
  const headers = { 'sendwell-forward-x_first': value, 'sendwell-forward-x-second': value };
  const large = await startReceiver(undefined, { maxHeaderSize: 2 ** 16 });
  expect(await post(`/v1/send/${large.url}${path}`, Buffer.alloc(2 ** 20), headers)).toBe(201);
  const [arrival] = await large.received().finally(large.close);
  expect([arrival.url, arrival.headers.x_first, arrival.body.length]).toEqual([path, value, 2 ** 20]);
});

test('the public server passes on sources and the portal, and nothing else', async () => {
  const headers = { authorization: `Bearer ${env.SENDWELL_API_KEY}` };
  const body = JSON.stringify({ key: 'open', scheme: 'none' });
  const created = await request(`${nginx.url}/v1/sources`, { dispatcher, method: 'POST', headers, body });
  const { pathname } = new URL((await created.body.json()).data.url);
  const outside = new Agent({ connect: { ca: nginx.ca, checkServerIdentity: () => undefined } });
  const statusOf = async (method, path) => {
    const options = { dispatcher: outside, method, path, headers: { ...headers, host: 'public.example.com' } };
    const response = await request(nginx.url, options);
    await response.body.dump();
    return response.statusCode;
  };
  expect([await statusOf('POST', pathname), await statusOf('GET', '/portal/any')]).toEqual([200, 200]);
  for (const path of ['/v1/send/https://a.test/../../../../in/', '/v1/sources', '/admin/login'])
    expect([path, await statusOf(path.includes('send') ? 'POST' : 'GET', path)]).toEqual([path, 404]);
  await outside.close();
});

test('a rolling restart under load refuses nothing, and delivers everything once', async () => {
  const statuses = [];
  let sent = 0;
  let isLoading = true;
  const load = Array.from({ length: 8 }, async () => {
    while (isLoading) statuses.push(await post(`/v1/send/${receiver.url}`, String(sent++)).catch(String));
  });
  const moreCalls = (from = statuses.length) => until(() => statuses.length > from + 50);
  try {
    for (const index of [0, 1]) {
      await moreCalls();
      expect(await processes[index].stop()).toBe(0);
      await serve(index);
    }
    await moreCalls();
  } finally {
    isLoading = false;
    await Promise.all(load);
  }
  expect(statuses.filter((status) => status !== 201)).toEqual([]);
  await until(() => new Set(receiver.arrivals.map((arrival) => arrival.text)).size === sent);
  expect(receiver.arrivals).toHaveLength(sent);
});
