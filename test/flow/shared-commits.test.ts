import { loadSettings } from '@sendwell/core/settings';
import { Intake } from '@sendwell/http/accept/intake';
import { StoreUnavailable } from '@sendwell/store/db/errors';
import { openStore } from '@sendwell/store/open';
import pg from 'pg';
import { startSystem } from '../support/system.ts';

let system, store;
beforeAll(async () => {
  system = await startSystem({ deliverers: 0 });
  store = await openStore(loadSettings(system.env));
});
afterAll(() => store.close().then(system.close));

const projects = (count, plan?) => Promise.all(Array.from({ length: count }, () => system.project(plan)));

const newIntake = (publish = () => {}) => new Intake({ store, wakeups: { publish } });

/** Starts a call of `count` requests for each project, all in one turn. */
function insertFor(all, intake = newIntake(), count = 2) {
  return all.map(({ id }) => {
    const build = () => store.factory.build(id, { kind: 'request', url: new URL('https://example.com/') }, {});
    const deliveries = Array.from({ length: count }, build);
    return intake.accept(id, { deliveries, response: () => ({ status: 201, json: '{}' }) });
  });
}

/** Runs `work` while another connection has run `statement` and not committed. */
async function whileOpen(statement, work) {
  const holder = new pg.Client(system.env.DATABASE_URL);
  await holder.connect();
  await holder.query(`BEGIN; ${statement}`);
  return work().finally(() => holder.end());
}

/** For each project: its rows of work, its charge, and the transaction that wrote them. */
const storedFor = (all) =>
  system.sql(
    `SELECT count(w.id)::int AS rows, min(w.xmin::text) AS commit, count(group_key)::int AS grouped,
       (SELECT sum(used)::int AS used FROM usage WHERE project_id = given.id)
     FROM unnest($1::text[]) WITH ORDINALITY AS given(id, n)
     LEFT JOIN (work w JOIN record r USING (id, project_id)) ON project_id = given.id GROUP BY given.id, n ORDER BY n`,
    [all.map(({ id }) => id)],
  );

test('projects share a commit, and each keeps its own rows, charge, queue settings and wake-up', async () => {
  const all = await projects(4);
  await all[2].put('/v1/queues/default', { ordered: true }).expect(200);
  const woken = [];
  await Promise.all(
    insertFor(
      all,
      newIntake(({ lanes }) => woken.push(...lanes)),
    ),
  );

  const stored = await storedFor(all);
  expect(stored).toMatchObject([0, 0, 2, 0].map((grouped) => ({ rows: 2, used: 2, grouped })));
  expect(new Set(stored.map(({ commit }) => commit)).size).toBe(1);
  expect(woken).toMatchObject(
    all.map(({ id }, index) => ({ project_id: id, generation: index === 2 ? expect.any(Number) : null })),
  );
});

test('a project that is over its plan fails alone, and then keeps out of the way', async () => {
  const all = [...(await projects(3)), await system.project({ monthly_requests: 1 })];
  const intake = newIntake();
  const results = await Promise.allSettled(insertFor(all, intake));
  expect(results.map(({ reason }) => reason?.code)).toEqual([undefined, undefined, undefined, 'plan_limit_exceeded']);
  expect((await storedFor(all)).map(({ rows }) => rows)).toEqual([2, 2, 2, 0]);

  const others = await projects(2);
  await Promise.allSettled(insertFor([...others, all[3]], intake));
  const [first, second] = await storedFor(others);
  expect(first).toEqual({ ...second, rows: 2 });
});

test("a lock on one project's usage does not hold up the others", async () => {
  const all = await projects(4, { monthly_requests: 100 });
  await Promise.all(insertFor([all[1]]));
  let held;
  await whileOpen(`SELECT FROM usage WHERE project_id = '${all[1].id}' FOR UPDATE`, () => {
    const calls = insertFor(all);
    [held] = calls.splice(1, 1);
    return Promise.all(calls);
  });
  await held;
  expect(await storedFor(all)).toMatchObject([2, 4, 2, 2].map((rows) => ({ rows, used: rows })));
});

test('a small call does not wait for a large one of its project', async () => {
  const [project] = await projects(1);
  const intake = newIntake();
  const idempotency = { owner: project.id, key_hash: 'held', fingerprint: '' };
  const url = new URL('https://example.com/');
  const deliveries = Array.from({ length: 300 }, () => store.factory.build(project.id, { kind: 'request', url }, {}));
  let large;
  await whileOpen(
    `INSERT INTO idempotency_record (owner, key_hash, fingerprint) VALUES ('${project.id}', 'held', '')`,
    async () => {
      large = intake.accept(project.id, { deliveries, idempotency, response: () => ({ status: 201, json: '{}' }) });
      await Promise.all(insertFor([project], intake, 100));
      expect(await storedFor([project])).toMatchObject([{ rows: 100 }]);
    },
  );
  await large;
  expect(await storedFor([project])).toMatchObject([{ rows: 400, used: 400 }]);
});

test('what a project used without a plan counts against one that it gets later', async () => {
  const [project] = await projects(1);
  const later = { url: 'https://example.com/', delay: '1d' };
  const setPlan = (plan) => system.admin.patch(`/v1/admin/projects/${project.id}`, { plan }).expect(200);
  const refusal = async () => (await project.post('/v1/requests', later).expect(429)).body.error.details;
  await setPlan({ max_unfinished: 4 });
  await project.send(later);
  await setPlan({ max_unfinished: null });
  await Promise.all([project.send(later), ...insertFor([project])]);

  await setPlan({ max_unfinished: 4 });
  expect(await refusal()).toMatchObject({ resource: 'max_unfinished', used: 4 });
  await setPlan({ max_unfinished: null, monthly_requests: 5 });
  await project.send(later);
  expect(await refusal()).toMatchObject({ resource: 'monthly_requests', used: 5 });
});

test('a shared statement whose connection breaks is not repeated, since it may have committed', async () => {
  const all = await projects(3);
  await system.sql(`
    CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); END';
    CREATE TRIGGER hang_up BEFORE INSERT ON usage FOR EACH ROW WHEN (new.project_id = '${all[1].id}') EXECUTE FUNCTION hang_up()`);
  const results = await Promise.allSettled(insertFor(all));
  expect(results.map(({ reason }) => reason instanceof StoreUnavailable)).toEqual([true, true, true]);
  expect((await storedFor(all)).map(({ rows }) => rows)).toEqual([0, 0, 0]);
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
