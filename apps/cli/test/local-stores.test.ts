import { spawn } from 'node:child_process';
import { mkdtemp, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import pg from 'pg';
import { startStores } from '../src/local/stores.ts';

let dir, stores;

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), 'sendwell stores '));
  stores = await startStores({ dir });
});

afterAll(async () => {
  await stores?.stop();
  await rm(dir, { recursive: true, force: true });
});

async function sql(text, url = stores.postgres.url) {
  const client = new pg.Client(url);
  try {
    await client.connect();
    return (await client.query(text)).rows;
  } finally {
    await client.end();
  }
}

async function redis(command, url = stores.redis.url) {
  const client = new Redis(url, { enableReadyCheck: false, retryStrategy: null }).on('error', () => {});
  try {
    return await client.call(...command.split(' '));
  } finally {
    client.disconnect();
  }
}

const withWrongPassword = (url) => Object.assign(new URL(url), { password: 'wrong' }).href;

test('Postgres is durable, speaks UTF-8 and listens on loopback alone', async () => {
  const rows = await sql('select name, setting from pg_settings');
  expect(Object.fromEntries(rows.map(({ name, setting }) => [name, setting]))).toMatchObject({
    fsync: 'on',
    synchronous_commit: 'on',
    server_encoding: 'UTF8',
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
  });
});

test('Redis never evicts and listens on loopback alone', async () => {
  expect(await redis('info memory')).toContain('maxmemory_policy:noeviction');
  expect(Object.values(await redis('config get bind'))).toContain('127.0.0.1');
});

test('both refuse a client without the password', async () => {
  await expect(sql('select 1', withWrongPassword(stores.postgres.url))).rejects.toThrow(/password authentication/);
  await expect(redis('get a', `redis://127.0.0.1:${stores.redis.port}`)).rejects.toThrow(/NOAUTH|closed/);
});

test('Postgres comes back from a crash at the same URL with what it committed', async () => {
  await sql('create table kept as select 42 as answer');
  await stores.postgres.crash();
  await expect(sql('select 1')).rejects.toThrow(/ECONNREFUSED/);
  await stores.postgres.restart();
  expect(await sql('select * from kept')).toEqual([{ answer: 42 }]);
});

test('Redis comes back from a crash with its data, or empty when asked', async () => {
  await redis('set kept 42');
  await stores.redis.crash();
  await stores.redis.restart();
  expect(await redis('get kept')).toBe('42');
  await stores.redis.restartEmpty();
  expect(await redis('get kept')).toBeNull();
});

test('Postgres starts although another process now has the id in its lock file', async () => {
  await sql('create table survivor as select 7 as answer');
  await stores.postgres.crash();
  await stores.stop();
  const lockFile = join(dir, 'postgres/data/postmaster.pid');
  const stranger = spawn('sleep', ['60'], { uid: (await stat(lockFile)).uid, cwd: '/' });
  try {
    await writeFile(lockFile, (await readFile(lockFile, 'utf8')).replace(/^\d+/, String(stranger.pid)));
    stores = await startStores({ dir });
    expect(await sql('select * from survivor')).toEqual([{ answer: 7 }]);
  } finally {
    stranger.kill();
  }
});
