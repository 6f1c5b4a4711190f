import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import tls from 'node:tls';
import { Broker } from '@sendwell/queue/broker';
import { migrate } from '@sendwell/store/db/migrate';
import { Database } from '@sendwell/store/db/sql';
import { Redis } from 'ioredis';
import { runSql } from '../support/postgres.ts';
import { createDatabase, withSystem } from '../support/system.ts';
import { makeCertificate } from '../support/tls.ts';
import { until } from '../support/until.ts';

const cleanups = [];
afterAll(() => Promise.all(cleanups.map((cleanup) => cleanup())));

async function portOf(server) {
  cleanups.push(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

test.concurrent('a private certificate authority is explained, and works once sslrootcert names it', async () => {
  const direct = new URL(await createDatabase());
  const certificate = await makeCertificate();
  // Postgres answers a client's first message with "S", and the TLS handshake follows.
  const port = await portOf(
    net.createServer((socket) =>
      socket.once('data', () => {
        socket.write('S');
        const secure = new tls.TLSSocket(socket, { isServer: true, ...certificate });
        pipeline(secure, net.connect(direct.port, direct.hostname), secure, () => {});
      }),
    ),
  );
  const url = `${Object.assign(new URL(direct), { port })}?sslmode=verify-full`;
  const dir = mkdtempSync(join(tmpdir(), 'sendwell-ca-'));
  cleanups.push(() => rmSync(dir, { recursive: true }));
  const trusting = `${url}&sslrootcert=${dir}/ca.pem`;

  await expect(migrate(url)).rejects.toThrow(/self-signed certificate.* add sslrootcert=/);
  await expect(migrate(trusting)).rejects.toThrow('Check the path in sslrootcert');
  writeFileSync(join(dir, 'ca.pem'), certificate.cert);
  expect(await migrate(trusting)).not.toEqual([]);
});

if (process.platform === 'linux') {
  test.concurrent('an idle connection to Postgres is probed within 15 s, so that a NAT remembers it', async () => {
    const db = new Database(process.env.TEST_DATABASE_URL, { size: 1 });
    cleanups.push(() => db.close());
    const [{ ports }] = await db.query('SELECT ARRAY[inet_client_port(), inet_server_port()] AS ports');
    // Connections to different servers can have the same local port.
    const addresses = ports.map((port) => `\\w+:${port.toString(16).padStart(4, '0')}`).join(' ');
    // The kernel lists each socket's timer. Kind 02 is keep-alive, and the time left is in hundredths of a second.
    const socket = new RegExp(`: ${addresses} 01 \\S+ 02:(\\w+)`, 'i');
    const [, left] = await until(() => socket.exec(readFileSync('/proc/net/tcp', 'utf8')));
    expect(parseInt(left, 16) / 100).toBeLessThanOrEqual(15);
  });
}

function brokerFor(url) {
  const warnings = [];
  const broker = new Broker(url, randomBytes(4).toString('hex'), { warn: (fields) => warnings.push(fields) });
  cleanups.push(() => broker.close());
  return { broker, warnings };
}

test.concurrent('rediss:// sends the name of the host, from workers too', async () => {
  const names = [];
  let connections = 0;
  const server = tls.createServer({ SNICallback: (name, done) => done(new Error(String(names.push(name)))) });
  const port = await portOf(server.on('connection', () => connections++));
  const { broker, warnings } = brokerFor(`rediss://localhost:${port}`);
  broker.work('jobs', async () => {}, {});
  await until(() => connections >= 6 && names.length === connections);
  expect(new Set(names)).toEqual(new Set(['localhost']));
  expect(warnings).toHaveLength(1);
});

test.concurrent('delayed jobs run for a Redis user who may not call INFO', async () => {
  const [username, password] = [randomBytes(6).toString('hex'), randomBytes(12).toString('hex')];
  const admin = new Redis(process.env.TEST_REDIS_URL);
  await admin.acl('SETUSER', username, 'on', `>${password}`, '~sendwell:*', '+@all', '-@dangerous');
  admin.disconnect();
  const { broker, warnings } = brokerFor(
    Object.assign(new URL(process.env.TEST_REDIS_URL), { username, password }).href,
  );
  const seen = [];
  broker.work('jobs', async (job) => void seen.push(job.data), {});
  await until(() => broker.isReady);
  await broker.queue('jobs').add('job', 'hello', { delay: 50 });
  expect(await until(() => seen[0])).toBe('hello');
  expect(warnings).toEqual([]);
});

const answers = (system, path, status) => until(() => system.get(path).expect(status));

test.concurrent('/readyz is 503 while the database is read-only', () =>
  withSystem({ deliverers: 0 }, async (system) => {
    const name = new URL(system.env.DATABASE_URL).pathname.slice(1);
    const admin = (text) => runSql(process.env.TEST_DATABASE_URL, text);
    await system.get('/readyz').expect(200);
    await admin(`ALTER DATABASE ${name} SET default_transaction_read_only = on`);
    await admin(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${name}'`);
    await until(async () => {
      await system.get('/readyz').expect(503);
      return system.logs.some((line) => /read-only/.test(line.error?.message));
    });
    await admin(`ALTER DATABASE ${name} RESET default_transaction_read_only`);
    await answers(system, '/readyz', 200);
  }),
);

test.concurrent('/readyz is 503 from the first write that finds the disk full, until there is space', () =>
  withSystem({ deliverers: 0 }, async (system) => {
    await system.get('/readyz').expect(200);
    // As on a full disk, new rows fail, while reads and empty writes go on.
    await system.sql(`
      CREATE FUNCTION no_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
      CREATE TRIGGER no_row BEFORE INSERT ON project FOR EACH ROW EXECUTE FUNCTION no_row();
      CREATE TRIGGER no_row BEFORE INSERT ON space_check FOR EACH ROW EXECUTE FUNCTION no_row()`);
    await system.admin.post('/v1/admin/projects', { name: 'shop' }).expect(503);
    await system.get('/readyz').expect(503);
    await system.get('/readyz').expect(503);
    expect((await fetch(`${(await system.addApi()).url}/readyz`)).status).toBe(503);
    await system.sql('DROP FUNCTION no_row CASCADE');
    await system.get('/readyz').expect(200);
  }),
);

test.concurrent('/healthz/delivery is 200 only while a deliverer is live, and needs no key', () =>
  withSystem({ deliverers: 0 }, async (system) => {
    const status = async () => (await fetch(`${system.url}/healthz/delivery`)).status;
    expect(await status()).toBe(503);
    const deliverer = await system.addDeliverer();
    expect(await status()).toBe(200);
    await deliverer.close();
    expect(await status()).toBe(503);
    await system.sql(
      `INSERT INTO deliverer (id, host, pid, slots, in_flight, heartbeat_at) VALUES ('dead', 'host', 1, 1, 0, now() - interval '1 minute')`,
    );
    expect(await status()).toBe(503);
  }),
);
