import { loadSettings } from '@sendwell/core/settings';
import { StoreUnavailable } from '@sendwell/store/db/errors';
import { SharedInserts } from '@sendwell/store/deliveries/shared-inserts';
import { openStore } from '@sendwell/store/open';
import { isOverPlan } from '@sendwell/store/projects/usage';
import pg from 'pg';
import { startSystem } from '../support/system.ts';

let system, store;
beforeAll(async () => {
  system = await startSystem({ deliverers: 0 });
  store = await openStore(loadSettings(system.env));
});
afterAll(() => store.close().then(system.close));

const projects = (count) => Promise.all(Array.from({ length: count }, () => system.project()));

/** Starts an insert of two requests for each project in one turn. The first goes alone, and the rest find it under way. */
function insertFor(all, inserts = new SharedInserts(store.db, () => {})) {
  return all.map(({ id: projectId }) => {
    const build = () => store.factory.build(projectId, { kind: 'request', url: new URL('https://example.com/') });
    return inserts.insert({ projectId, deliveries: [build(), build()], records: [] });
  });
}

/** For each project: its rows of work, its charge, and the transaction that wrote them. */
const storedFor = (all) =>
  system.sql(
    `SELECT count(w.id)::int AS rows, min(w.xmin::text) AS commit, count(group_key)::int AS grouped,
       (SELECT used::int FROM usage WHERE project_id = given.id)
     FROM unnest($1::text[]) WITH ORDINALITY AS given(id, n)
     LEFT JOIN (work w JOIN record r USING (id, project_id)) ON project_id = given.id GROUP BY given.id, n ORDER BY n`,
    [all.map(({ id }) => id)],
  );

test('projects share a commit, and each keeps its own rows, charge, queue settings and wake-up', async () => {
  const all = await projects(4);
  await all[2].put('/v1/queues/default', { ordered: true }).expect(200);
  const woken = [];
  const inserts = new SharedInserts(store.db, ({ lanes }) => woken.push(...lanes));
  const [alone] = await Promise.all(insertFor(all, inserts));

  const stored = await storedFor(all);
  expect(stored).toMatchObject([0, 0, 2, 0].map((grouped) => ({ rows: 2, used: 2, grouped })));
  expect(new Set(stored.slice(1).map(({ commit }) => commit)).size).toBe(1);
  expect([...alone.lanes, ...woken]).toMatchObject(
    all.map(({ id }, index) => ({ project_id: id, generation: index === 2 ? expect.any(Number) : null })),
  );
});

test('a project that is over its plan fails alone, and then keeps out of the way', async () => {
  const all = [...(await projects(3)), await system.project({ monthly_requests: 1 })];
  const inserts = new SharedInserts(store.db, () => {});
  const results = await Promise.allSettled(insertFor(all, inserts));
  expect(results.map(({ reason }) => reason && isOverPlan(reason))).toEqual([undefined, undefined, undefined, true]);
  expect((await storedFor(all)).map(({ rows }) => rows)).toEqual([2, 2, 2, 0]);

  const others = await projects(3);
  await Promise.allSettled(insertFor([...others, all[3]], inserts));
  const [, second, third] = await storedFor(others);
  expect(second).toEqual({ ...third, rows: 2 });
});

test("a lock on one project's usage does not hold up the others", async () => {
  const all = await projects(4);
  await Promise.all(insertFor([all[1]]));
  const holder = new pg.Client(system.env.DATABASE_URL);
  await holder.connect();
  await holder.query(`BEGIN; SELECT FROM usage WHERE project_id = '${all[1].id}' FOR UPDATE`);
  const [first, held, ...rest] = insertFor(all);
  await Promise.all([first, ...rest]).finally(() => holder.end());
  await held;
  expect(await storedFor(all)).toMatchObject([2, 4, 2, 2].map((rows) => ({ rows, used: rows })));
});

test('a shared statement whose connection breaks is not repeated, since it may have committed', async () => {
  const all = await projects(3);
  await system.sql(`
    CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); END';
    CREATE TRIGGER hang_up BEFORE INSERT ON usage FOR EACH ROW WHEN (new.project_id = '${all[1].id}') EXECUTE FUNCTION hang_up()`);
  const results = await Promise.allSettled(insertFor(all));
  expect(results.map(({ reason }) => reason instanceof StoreUnavailable)).toEqual([false, true, true]);
  expect((await storedFor(all)).map(({ rows }) => rows)).toEqual([2, 0, 0]);
});

test('the calls of many projects at once are each delivered once, with repeats among them and no sweep', async () => {
  await system.sql('DELETE FROM work');
  const [all, receiver] = await Promise.all([projects(12), system.receiver(), system.addDeliverer()]);
  const paths = all.flatMap((_, index) => ['now', 'later'].map((when) => `/${index}/${when}`));
  const send = (path) => {
    const [, index, when] = path.split('/');
    const request = { url: receiver.url + path, idempotency_key: when, delay: when === 'later' ? '1s' : undefined };
    return all[index].send(request);
  };
  const ids = await Promise.all(paths.map(send));
  expect(await Promise.all(paths.map(send))).toEqual(ids);
  const arrivals = await receiver.received(paths.length);
  expect(Object.fromEntries(arrivals.map(({ url, headers }) => [url, headers['webhook-id']]))).toEqual(
    Object.fromEntries(paths.map((path, index) => [path, ids[index]])),
  );
});
