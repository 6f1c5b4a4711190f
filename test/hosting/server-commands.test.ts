import { once } from 'node:events';
import http from 'node:http';
import { freePort } from '@sendwell/cli/local/free-port';
import { spawnSendwell } from '../support/binary.ts';
import { clientFor } from '../support/client.ts';
import { holdTransaction, runSql } from '../support/postgres.ts';
import { latch, startReceiver } from '../support/receiver.ts';
import { createDatabase, testEnv } from '../support/system.ts';

const cleanups = [];
afterEach(() => Promise.all(cleanups.splice(0).map((cleanup) => cleanup())));

const withEmptyDatabase = async () => testEnv({ DATABASE_URL: await createDatabase() });

function run(command, env) {
  const running = spawnSendwell([command], env);
  cleanups.push(() => running.stop('SIGKILL'));
  return running;
}

test('api and deliverer start together on an empty database, and SIGTERM lets an attempt finish', async () => {
  const env = await withEmptyDatabase();
  const answer = latch();
  const receiver = await startReceiver(() => answer);
  cleanups.push(receiver.close);
  const [api, deliverer] = [run('api', env), run('deliverer', env)];
  const [, url] = await api.prints(/"url":"(.+?)"/);
  const client = clientFor(url, env.SENDWELL_API_KEY);

  const id = await client.send({ url: receiver.url });
  await receiver.received();
  const stopped = deliverer.stop();
  expect((await client.detail(id)).status).toBe('delivering');
  answer.open(200);

  expect(await stopped).toBe(0);
  expect((await client.detail(id)).status).toBe('succeeded');
  const lines = deliverer.stdout.trim().split('\n');
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ level: 'info', id, response_status: 200 }),
  );
  expect(await api.stop('SIGINT')).toBe(0);
  expect(api.stderr + deliverer.stderr).toBe('');
});

test.each(['api', 'deliverer'])('%s logs its migrations, and refuses a database that is too new', async (command) => {
  const env = await withEmptyDatabase();
  await run(command, env).prints(/"msg":"Applying \d+_engine"[^]*is ready/);
  await runSql(env.DATABASE_URL, `INSERT INTO _prisma_migrations VALUES ('id', '', now(), '29990101000000_later')`);
  const refused = run(command, env);
  expect(await refused.exited).toBe(1);
  expect(refused.stderr).toMatch(/^DATABASE_URL .* too new .*29990101000000_later.*\n$/);
});

test('serve answers a call in hand when it is stopped before its deliverer has started', async () => {
  const env = await testEnv();
  const letDelivererStart = await holdTransaction(env.DATABASE_URL, 'LOCK TABLE deliverer');
  const serve = run('serve', env);
  const [, url] = await serve.prints(/"url":"(.+?)"/);
  const headers = { authorization: `Bearer ${env.SENDWELL_API_KEY}`, expect: '100-continue' };
  const call = http.request(`${url}/v1/requests`, { method: 'POST', headers, agent: false });
  const response = once(call, 'response');
  await once(call, 'continue');

  const stopped = serve.stop();
  await letDelivererStart();
  await serve.prints(/The deliverer is ready/);
  call.end(JSON.stringify({ url, delay: '1d' }));
  expect((await response)[0].resume().statusCode).toBe(201);
  expect(await stopped).toBe(0);
});

test('migrate needs only DATABASE_URL, and says what it did', async () => {
  const env = { DATABASE_URL: await createDatabase() };
  const first = run('migrate', env);
  expect(await first.exited).toBe(0);
  expect(first.stdout).toMatch(/^Applying \d+_engine$/m);
  expect(first.stdout).toMatch(/^Applied \d+_engine$/m);
  const second = run('migrate', env);
  expect(await second.exited).toBe(0);
  expect(second.stdout).toBe('The database is up to date.\n');
});

test.each([
  ['api', 'SENDWELL_ENCRYPTION_KEY', async () => 'short'],
  ['deliverer', 'REDIS_URL', async () => ''],
  ['migrate', 'DATABASE_URL', async () => `postgresql://user:hush@127.0.0.1:${await freePort()}/none`],
])('%s stops at a bad %s with one line that names it', async (command, name, value) => {
  const refused = run(command, await testEnv({ DATABASE_URL: process.env.TEST_DATABASE_URL, [name]: await value() }));
  expect(await refused.exited).toBe(1);
  expect(refused.stderr).toMatch(new RegExp(`^${name}.*\n$`));
  expect(refused.stderr).not.toContain('hush');
});
