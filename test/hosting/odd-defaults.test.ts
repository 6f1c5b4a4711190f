import { OutboxTable } from '@sendwell/cli/relay/outbox-table';
import { outboxTableSql } from '@sendwell/sdk/index';
import { migrate } from '@sendwell/store/db/migrate';
import { readTables } from '@sendwell/store/db/tables';
import { setOddDefaults, shieldTestConnections } from '../support/odd-defaults.ts';
import { runSql } from '../support/postgres.ts';
import { markAbandoned } from '../support/storage.ts';
import { createDatabase, startSystem } from '../support/system.ts';

shieldTestConnections();

let url, system;
beforeAll(async () => {
  url = await createDatabase();
  await runSql(url, setOddDefaults(`DATABASE ${new URL(url).pathname.slice(1)}`));
  await migrate(url);
  system = await startSystem({ env: { DATABASE_URL: url }, deliverers: 0 });
});
afterAll(() => system?.close());

test('dates, bytes and text come back as they were given', async () => {
  const scheduled_at = '2033-02-03T04:05:06.789Z';
  const request = { url: 'http://127.0.0.1/never', scheduled_at, metadata: { name: 'Zoë \\ 東京' } };
  const { id } = (await system.post('/v1/requests', request).expect(201)).body.data;
  expect(JSON.stringify(await system.detail(id))).toContain(scheduled_at);
  expect((await system.detail(id)).metadata).toEqual(request.metadata);
  const { created_at } = (await system.admin.get('/v1/admin/projects').expect(200)).body.data.items[0];
  expect(Math.abs(Date.parse(created_at) - Date.now())).toBeLessThan(600_000);
  expect((await readTables(system.api.store.db)).find(({ name }) => name === 'project').sealed).toEqual(['secrets']);
});

test('rate-limited work goes out, and a crashed attempt is rescued', async () => {
  const receiver = await system.receiver();
  await system.put('/v1/queues/rated', { rate: { limit: 4, period_seconds: 1 } }).expect(200);
  const crashed = await system.send({ url: receiver.url, body: 'é\\' });
  await markAbandoned(system, [crashed]);
  const ids = [crashed];
  for (let n = 0; n < 9; n++) ids.push(await system.send({ url: receiver.url, queue: 'rated', body: 'é\\' }));
  await system.addDeliverer();
  for (const id of ids) await system.reaches(id, 'succeeded');
  expect(receiver.arrivals.map(({ text }) => JSON.parse(text))).toEqual(ids.map(() => 'é\\'));
  expect(system.logs.filter((line) => line.level === 'error')).toEqual([]);
});

test('the relay reads the time of an earlier try', async () => {
  const at = new Date('2020-02-03T04:05:06.789Z');
  await runSql(
    url,
    `${outboxTableSql()}; INSERT INTO sendwell_outbox (payload, first_sent_at) VALUES ('{}', '${at.toISOString()}')`,
  );
  const outbox = new OutboxTable(url, 'sendwell_outbox');
  const [row] = await outbox.take(1).finally(() => outbox.close());
  expect(row.earlier_try_at?.getTime()).toBe(at.getTime());
});
