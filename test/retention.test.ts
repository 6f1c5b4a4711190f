import { DAY } from '@sendwell/core/time';
import { purgeDeletedProjects } from '@sendwell/store/retention/deleted-projects';
import { pruneFinished } from '@sendwell/store/retention/finished';
import { Database } from '@sendwell/store/sql';
import { readTables } from '@sendwell/store/tables';
import { startSystem } from './support/system.ts';
import { until } from './support/until.ts';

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
const aWeekAgo = () => new Date(Date.now() - 7 * DAY);

/** Requests that wait for a long time. */
async function create(project, length) {
  const requests = Array.from({ length }, () => ({ url: 'http://127.0.0.1/never', delay: '300d' }));
  return (await project.post('/v1/requests/batch', { requests }).expect(201)).body.data.items.map((item) => item.id);
}

async function finish(ids, daysAgo) {
  await system.sql(
    `UPDATE delivery SET status = 'failed', finished_at = now() - $2 * interval '1 day' WHERE id = ANY ($1)`,
    [ids, daysAgo],
  );
  await system.sql(
    `INSERT INTO attempt (delivery_id, sequence, number, started_at, finished_at, succeeded) SELECT unnest($1::text[]), 1, 1, now(), now(), false`,
    [ids],
  );
}

test('deletes old finished work and its attempts in batches, and nothing else', async () => {
  const project = await system.project();
  const old = [...(await create(project, 700)), ...(await create(project, 500))];
  const [recent, waiting] = await create(project, 2);
  await finish(old, 7.01);
  await finish([recent], 6.99);
  await system.sql(`UPDATE delivery SET created_at = now() - interval '1 year' WHERE project_id = $1`, [project.id]);

  expect((await stepsOf(pruneFinished(db, aWeekAgo()))).filter(Boolean)).toEqual([500, 500, 200]);
  const left = await system.sql('SELECT id FROM delivery WHERE project_id = $1 ORDER BY id', [project.id]);
  expect(left).toEqual([{ id: recent }, { id: waiting }]);
  expect(await count('attempt WHERE delivery_id = ANY ($1)', [[...old, recent]])).toBe(1);
});

test('keeps jobs while their chain is live, and still reaches those behind them', async () => {
  const project = await system.project();
  const [live, ...kept] = await create(project, 601);
  const ended = await create(project, 3);
  const chain = `UPDATE delivery SET kind = 'job', original_request_id = $2 WHERE id = ANY ($1)`;
  await system.sql(chain, [[live, ...kept], 'live']);
  await system.sql(chain, [ended, 'ended']);
  await finish(kept, 9);
  await finish(ended, 8);

  await stepsOf(pruneFinished(db, aWeekAgo()));
  expect(await count('delivery WHERE id = ANY ($1)', [kept])).toBe(600);
  expect(await count('delivery WHERE id = ANY ($1)', [ended])).toBe(0);

  await finish([live], 0);
  await stepsOf(pruneFinished(db, aWeekAgo()));
  expect(await count('delivery WHERE project_id = $1', [project.id])).toBe(1);
});

test('a deliverer applies the retention setting, and forgets old receipts and dead deliverers', async () => {
  const project = await system.project();
  const [old, recent] = await create(project, 2);
  await finish([old], 8);
  await finish([recent], 6);
  await system.sql(
    `INSERT INTO idempotency_record (owner, key_hash, fingerprint, created_at)
     VALUES ($1, 'old', '', now() - interval '25 hours'), ($1, 'recent', '', now() - interval '23 hours')`,
    [project.id],
  );
  await system.sql(`INSERT INTO deliverer VALUES ('dead', 'host', 1, 1, 0, now(), now() - interval '2 hours')`);

  const deliverer = await system.addDeliverer();
  await until(
    async () => (await count(`deliverer WHERE id = 'dead'`)) + (await count('delivery WHERE id = $1', [old])) === 0,
  );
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
    'attempt',
    'deliverer',
    'encryption_key',
    'installation',
    'schedule_watch',
    'traffic_tally',
  ]);
});

test('purges a deleted project from every table, one added later included', async () => {
  await system.sql('CREATE TABLE added_later (project_id text)');
  const [doomed, other] = [await system.project(), await system.project()];
  const ids = await create(doomed, 600);
  await finish(ids.slice(0, 10), 0);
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
  expect(before).toEqual(expect.arrayContaining(['added_later', 'api_key', 'delivery', 'idempotency_record', 'usage']));
  await system.admin.delete(`/v1/admin/projects/${doomed.id}`).expect(200);

  await stepsOf(purgeDeletedProjects(db));
  expect(await tablesWith(doomed)).toEqual(['project']);
  expect(await count('attempt WHERE delivery_id = ANY ($1)', [ids])).toBe(0);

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
