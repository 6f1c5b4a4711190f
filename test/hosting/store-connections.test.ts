import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import tls from 'node:tls';
import { startRedis } from '@sendwell/cli/local/redis';
import { OutboxTable } from '@sendwell/cli/relay/outbox-table';
import { Broker } from '@sendwell/queue/broker';
import { outboxTableSql } from '@sendwell/sdk/index';
import { connect } from '@sendwell/store/db/connection';
import { Redis } from 'ioredis';
import { generate } from 'selfsigned';
import { spawnSendwell } from '../support/binary.ts';
import { runSql } from '../support/postgres.ts';
import { createDatabase } from '../support/system.ts';
import { until } from '../support/until.ts';

const dir = mkdtempSync(join(tmpdir(), 'sendwell-stores-'));
const cleanups = [() => rmSync(dir, { recursive: true })];
let database;
beforeAll(async () => {
  database = await createDatabase();
  await runSql(database, outboxTableSql());
});
afterAll(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup();
});

async function listen(onSocket) {
  const server = net.createServer(onSocket);
  cleanups.push(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

/** The database behind TLS, with a self-signed certificate for one name or address. `ca` is that certificate's file. */
async function behindTls(name) {
  const altNames = [net.isIP(name) ? { type: 7, ip: name } : { type: 2, value: name }];
  const options = { keyType: 'ec', algorithm: 'sha256', extensions: [{ name: 'subjectAltName', altNames }] };
  const { private: key, cert } = await generate([{ name: 'commonName', value: name }], options);
  const direct = new URL(database);
  // Postgres answers a client's first message with "S", and the TLS handshake follows.
  const port = await listen((socket) =>
    socket.once('data', () => {
      socket.write('S');
      const secure = new tls.TLSSocket(socket, { isServer: true, key, cert });
      pipeline(secure, net.connect(direct.port, direct.hostname), secure, () => {});
    }),
  );
  const ca = join(dir, `${port}.pem`);
  writeFileSync(ca, cert);
  return { url: Object.assign(new URL(database), { port }).href, ca };
}

describe.each([
  ['Sendwell', async (url) => (await connect(url)).end()],
  [
    'the relay',
    async (url) => {
      const outbox = new OutboxTable(url, 'sendwell_outbox');
      await outbox.hasWaitingRows().finally(() => outbox.close());
    },
  ],
])('%s', (_name, reach) => {
  test('checks the authority but not the name under verify-ca, and both under any other mode', async () => {
    const [{ url, ca }, other] = [await behindTls('instance.invalid'), await behindTls('other.invalid')];
    await reach(`${url}?sslmode=verify-ca&sslrootcert=${ca}`);
    await expect(reach(`${url}?sslmode=verify-ca&sslrootcert=${other.ca}`)).rejects.toThrow('self-signed');
    await expect(reach(`${url}?sslmode=verify-ca`)).rejects.toThrow('self-signed');
    await expect(reach(`${url}?sslmode=require`)).rejects.toThrow('self-signed');
    for (const mode of ['sslmode=verify-full&', 'sslmode=require&', 'sslmode=prefer&', ''])
      await expect(reach(`${url}?${mode}sslrootcert=${ca}`)).rejects.toThrow('does not match');
  });

  test('checks an address against the addresses in the certificate', async () => {
    const [right, wrong] = [await behindTls('127.0.0.1'), await behindTls('localhost')];
    await reach(`${right.url}?sslmode=verify-full&sslrootcert=${right.ca}`);
    await expect(reach(`${wrong.url}?sslmode=verify-full&sslrootcert=${wrong.ca}`)).rejects.toThrow('does not match');
  });

  test('verifies in full under sslrootcert=system', async () => {
    const { url } = await behindTls('127.0.0.1');
    for (const mode of ['', '&sslmode=verify-full', '&sslmode=require&uselibpqcompat=true'])
      await expect(reach(`${url}?sslrootcert=system${mode}`)).rejects.toThrow('self-signed');
    for (const mode of ['disable', 'no-verify', 'verify-ca'])
      await expect(reach(`${url}?sslrootcert=system&sslmode=${mode}`)).rejects.toThrow('use sslmode=verify-full');
  });
});

test('sslrootcert=system connects to a server whose authority the process trusts', async () => {
  const { url, ca } = await behindTls('127.0.0.1');
  const env = { DATABASE_URL: `${url}?sslmode=verify-full&sslrootcert=system`, NODE_EXTRA_CA_CERTS: ca };
  await spawnSendwell(['migrate'], env).exited;
  expect(await runSql(database, 'SELECT FROM installation')).toHaveLength(1);
});

test.each([
  ['schema=My-Shop', 'sendwell_outbox', 'shop'],
  ['search_path="My-Shop",public', 'sendwell_outbox', 'shop'],
  ['schema=My-Shop', 'public.sendwell_outbox', 'public'],
])('with %s and the table %s, the relay takes the rows of %s', async (query, table, expected) => {
  await runSql(
    database,
    `TRUNCATE sendwell_outbox; INSERT INTO sendwell_outbox (payload) VALUES ('public');
     CREATE SCHEMA IF NOT EXISTS "My-Shop"; SET search_path = "My-Shop"; ${outboxTableSql()};
     TRUNCATE sendwell_outbox; INSERT INTO sendwell_outbox (payload) VALUES ('shop')`,
  );
  const outbox = new OutboxTable(`${database}?${query}`, table);
  cleanups.push(() => outbox.close());
  let rows;
  await outbox.whileLocked(async () => void (rows = await outbox.take(10)));
  expect(rows.map((row) => row.payload)).toEqual([expected]);
  await outbox.delete(rows.map((row) => row.id));
  expect(await outbox.hasWaitingRows()).toBe(false);
});

test('when the primary of Redis is demoted, every connection moves to the new one', async () => {
  const [old, next] = await Promise.all(
    ['old', 'next'].map(async (name) => {
      const server = await startRedis({ dir: join(dir, name), throwaway: true });
      const admin = new Redis(server.url);
      cleanups.push(() => (admin.disconnect(), server.stop()));
      return { ...server, admin };
    }),
  );
  const { password } = new URL(old.url);
  await next.admin.config('SET', 'requirepass', password);
  // As with a provider's DNS name, new connections reach the new primary, and open ones stay where they are.
  let primary = old;
  const port = await listen((socket) => pipeline(socket, net.connect(primary.port, '127.0.0.1'), socket, () => {}));
  const broker = new Broker(`redis://:${password}@127.0.0.1:${port}`, 'demoted', { warn() {} });
  cleanups.push(() => broker.close());
  const seen = new Set();
  broker.work('jobs', async (job) => void seen.add(job.data), {});
  const carries = async (data) => {
    await until(() => broker.queue('jobs').add('job', data));
    await until(() => seen.has(data));
  };
  await carries('before');

  primary = next;
  await old.admin.replicaof('127.0.0.1', next.port);
  await carries('after');
  await until(async () => /^connected_clients:1\b/m.test(await old.admin.info('clients')));
  await until(async () => /^blocked_clients:1\b/m.test(await next.admin.info('clients')));
});
