import { mkdtemp, readFile, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { probePort } from '@sendwell/cli/local/free-port';
import { spawnSendwell } from '../support/binary.ts';
import { clientFor } from '../support/client.ts';
import { startReceiver } from '../support/receiver.ts';
import { until } from '../support/until.ts';

let parent, dir;
const runs = [];

beforeAll(async () => {
  parent = await mkdtemp(join(tmpdir(), 'sendwell-dev-'));
  // Longer than a socket's path may be.
  dir = join(parent, 'my data '.repeat(15).trim());
});
afterEach(() => Promise.all(runs.splice(0).map((run) => run.stop())));
afterAll(() => rm(parent, { recursive: true, force: true }));

function spawnDev(env) {
  const ignored = { DATABASE_URL: 'nonsense', REDIS_URL: 'nonsense', HOST: 'nonsense' };
  runs.push(spawnSendwell(['dev'], { SENDWELL_DATA_DIR: dir, PORT: '0', ...ignored, ...env }));
  return runs.at(-1);
}

async function startDev(env) {
  const run = spawnDev(env);
  const [, url, receiverUrl, key] = await run.prints(/curl (\S+)\/v1\/send\/(\S+) -H 'Authorization: Bearer (\S+)'/);
  return { run, url, receiverUrl, key, client: clientFor(url, key) };
}

async function storePorts() {
  const read = (file) => readFile(join(dir, file), 'utf8');
  const postgres = (await read('postgres/data/postmaster.pid')).split('\n')[3];
  const redis = (await read('redis/log')).match(/port=(\d+)/)[1];
  return [postgres, redis].map(Number);
}

test('delivers what its curl line sends, shows it, and stops everything at Ctrl-C', async () => {
  const { run, url, receiverUrl, client } = await startDev();
  const { id } = (await client.post(`/v1/send/${receiverUrl}`, 'hello\x1b[2J\nworld').expect(201)).body.data;
  expect(run.stdout).toMatch(/^Applying \d+_engine$/m);
  await run.prints(/received +POST \/hello hello \[2J world\n/);
  await run.prints(new RegExp(`succeeded +${id} .* attempt 1: 200`));
  await client.get(`/v1/requests/${id}/payload`).expect(200);

  const [, token] = await run.prints(/\/admin\/login#token=(\S+)/);
  await clientFor(url, token).get('/v1/admin/projects').expect(200);
  for (const file of ['api-key', 'admin-token', 'encryption-key', 'postgres/password', 'redis/password']) {
    expect((await stat(join(dir, file))).mode & 0o777).toBe(0o600);
  }

  const ports = await storePorts();
  expect(await run.stop('SIGINT')).toBe(0);
  expect(run.stderr).toBe('');
  await Promise.all(ports.map(probePort));
});

test('after a kill -9 its stores stop, and the next start has the same key, receiver and work', async () => {
  const first = await startDev();
  const id = await first.client.send({ url: first.receiverUrl, body: 'kept', delay: '1h' });
  const ports = await storePorts();
  await first.run.stop('SIGKILL');

  const second = await startDev();
  expect([second.key, second.receiverUrl]).toEqual([first.key, first.receiverUrl]);
  await second.client.patch(`/v1/requests/${id}`, { delay: 0 }).expect(200);
  await second.run.prints(/received +POST \/hello "kept"/);
  await until(() => Promise.all(ports.map(probePort)));
});

test('refuses a data folder that another is using, and leaves that one running', async () => {
  const { client, receiverUrl } = await startDev();
  const second = spawnDev();
  expect(await second.exited).toBe(1);
  expect(second.stderr).toMatch(/^Another "sendwell dev" is using .*SENDWELL_DATA_DIR.*\n$/);
  await client.reaches(await client.send({ url: receiverUrl }), 'succeeded');
});

test('names a busy port', async () => {
  const other = await startReceiver();
  const run = spawnDev({ PORT: String(other.port) });
  expect(await run.exited.finally(other.close)).toBe(1);
  expect(run.stderr).toMatch(new RegExp(`^Port ${other.port} is already in use.*PORT.*\n$`));
});

test('prints a key that works after a start with SENDWELL_API_KEY has revoked its own', async () => {
  const chosen = await startDev({ SENDWELL_API_KEY: 'k'.repeat(32) });
  expect(chosen.key).toBe('k'.repeat(32));
  await chosen.run.stop();
  await (await startDev()).client.get('/v1/requests').expect(200);
});

test('after the default project was deleted, the next start shows a key that works', async () => {
  const first = await startDev();
  const [, token] = await first.run.prints(/\/admin\/login#token=(\S+)/);
  const { project_id } = (await first.client.get('/v1/usage').expect(200)).body.data;
  await clientFor(first.url, token).delete(`/v1/admin/projects/${project_id}`).expect(200);
  await first.run.stop();
  const second = await startDev();
  await second.client.get('/v1/usage').expect(200);
  expect((await second.client.get('/v2/keys').expect(200)).body.current).toMatch(/^sig_/);
  expect((await readFile(join(dir, 'api-key'), 'utf8')).trim()).toBe(second.key);
});
