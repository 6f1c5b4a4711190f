import { Database } from '@sendwell/store/db/sql';
import { readTables } from '@sendwell/store/db/tables';
import { purgeDeletedProjects } from '@sendwell/store/retention/deleted-projects';
import { markFailed, passDays, startPartition } from '../support/storage.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

let system, db;
beforeAll(async () => {
  system = await startSystem({ deliverers: 0, env: { SENDWELL_RETENTION_DAYS: '7' } });
  db = new Database(system.env.DATABASE_URL, { size: 2 });
});
afterAll(() => Promise.all([system.close(), db.close()]));

async function stepsOf(pruning) {
  const steps = [];
  for await (const count of pruning) steps.push(count);
  return steps;
}

const count = async (from, values) => (await db.query(`SELECT count(*) FROM ${from}`, values))[0].count;

/** Requests that wait for a long time. */
async function create(project, length) {
  const requests = Array.from({ length }, () => ({ url: 'http://127.0.0.1/never', delay: '300d' }));
  return (await project.post('/v1/requests/batch', { requests }).expect(201)).body.data.items.map((item) => item.id);
}

async function finish(ids) {
  await markFailed(system, ids);
  await system.sql(
    `INSERT INTO attempt (delivery_id, partition, sequence, number, started_at, finished_at, succeeded)
     SELECT id, partition, 1, 1, now(), now(), false FROM record WHERE id = ANY ($1)`,
    [ids],
  );
}

test('a deliverer applies the retention setting, and forgets old idempotency records and dead deliverers', async () => {
  const project = await system.project();
  const [old] = await create(project, 1);
  await finish([old]);
  await startPartition(system);
  await passDays(system, 2);
  const [recent] = await create(project, 1);
  await finish([recent]);
  await passDays(system, 6);
  await system.sql(
    `INSERT INTO idempotency_record (owner, key_hash, fingerprint, created_at)
     VALUES ($1, 'old', '', now() - interval '25 hours'), ($1, 'recent', '', now() - interval '23 hours')`,
    [project.id],
  );
  await system.sql(`INSERT INTO deliverer VALUES ('dead', 'host', 1, 1, 0, now(), now() - interval '2 hours')`);

  // A round of retention may give way to another user of the tables. The next is a minute later, or at a start.
  let deliverer;
  await until(async () => {
    await deliverer?.close();
    deliverer = await system.addDeliverer();
    return until(async () => (await count('delivery WHERE id = $1', [old])) === 0, { timeoutMs: 4000 });
  });
  await until(async () => (await count(`deliverer WHERE id = 'dead'`)) === 0);
  await until(async () => (await count(`idempotency_record WHERE key_hash = 'old'`)) === 0);
  expect(await system.sql('SELECT key_hash FROM idempotency_record WHERE owner = $1', [project.id])).toEqual([
    { key_hash: 'recent' },
  ]);
  expect(await count('delivery WHERE id = $1', [recent])).toBe(1);
  expect(await count('deliverer')).toBe(1);
  await deliverer.close();
});

test('every table belongs to projects, or is known not to', async () => {
  const ownerless = (await readTables(db)).filter((table) => !table.owner).map((table) => table.name);
  expect(ownerless).toEqual([
    '_prisma_migrations',
    'deliverer',
    'encryption_key',
    'installation',
    'outcome',
    'partition',
    'plain_excerpt',
    'schedule_watch',
    'space_check',
    'traffic_tally',
  ]);
});

test('purges a deleted project from every table, one added later included', async () => {
  await system.sql('CREATE TABLE added_later (project_id text)');
  const [doomed, other] = [await system.project(), await system.project()];
  const ids = await create(doomed, 600);
  await startPartition(system);
  ids.push(...(await create(doomed, 600)));
  await finish(ids.slice(300, 900));
  const kept = await create(other, 1);
  await finish(kept);
  for (const project of [doomed, other]) {
    await project
      .post('/v1/requests', { url: 'http://127.0.0.1/never', delay: '1d' })
      .set('Idempotency-Key', 'k')
      .expect(201);
    await system.sql('INSERT INTO added_later VALUES ($1)', [project.id]);
  }
  async function tablesWith(project) {
    const names = [];
    for (const { name, owner } of await readTables(db)) {
      if (owner && (await count(`${name} WHERE ${owner} = $1`, [project.id])) > 0) names.push(name);
    }
    return names;
  }
  const before = await tablesWith(other);
  expect(before).toEqual(
    expect.arrayContaining(['added_later', 'api_key', 'record', 'work', 'idempotency_record', 'usage']),
  );
  await system.admin.delete(`/v1/admin/projects/${doomed.id}`).expect(200);

  await stepsOf(purgeDeletedProjects(db));
  expect(await tablesWith(doomed)).toEqual(['project']);
  for (const rows of ['attempt WHERE delivery_id', 'outcome WHERE id']) {
    expect([await count(`${rows} = ANY ($1)`, [ids]), await count(`${rows} = ANY ($1)`, [kept])]).toEqual([0, 1]);
  }

  await system.sql('INSERT INTO added_later VALUES ($1)', [doomed.id]);
  await system.sql(`UPDATE project SET deleted_at = deleted_at - interval '1 hour'`);
  await stepsOf(purgeDeletedProjects(db));
  expect(await tablesWith(doomed)).toEqual([]);
  expect(await tablesWith(other)).toEqual(before);
});

test('the key of a purged default project does not come back at the next start', async () => {
  const [{ id }] = await system.sql('SELECT id FROM project WHERE is_default');
  await system.admin.delete(`/v1/admin/projects/${id}`).expect(200);
  await system.sql(`UPDATE project SET deleted_at = deleted_at - interval '1 hour'`);
  await stepsOf(purgeDeletedProjects(db));
  expect(await system.sql('SELECT name, length(secrets) FROM project WHERE id = $1', [id])).toEqual([
    { name: '', length: 0 },
  ]);
  await system.addApi();
  await system.get('/v1/requests').expect(401);
});
