// Lists choose among many indexes. Whichever they take, they must give what one plain query gives.
import { idFloor } from '@sendwell/core/ids';
import { DAY } from '@sendwell/core/time';
import { Database } from '@sendwell/store/db/sql';
import { listDeliveries } from '@sendwell/store/lists/list';
import fc from 'fast-check';
import { fill, fillJobsAndSchedules } from '../../bench/fill.ts';
import { startSystem } from '../support/system.ts';

let system, db, projects, ids;
const now = Date.now();

// Each statement picks rows by their place in the history, so every run has the same data.
const VARY = `
  CREATE TEMPORARY VIEW picked AS SELECT id, row_number() OVER (ORDER BY id) AS n FROM record;
  UPDATE outcome SET finished_at = least(created_at + n % 19 * interval '13 hours', now()) FROM picked WHERE picked.id = outcome.id AND n % 3 = 0;
  UPDATE outcome SET finished_at = created_at + interval '59 minutes' FROM picked WHERE picked.id = outcome.id AND n % 3 = 1;
  UPDATE work SET due_at = created_at FROM picked WHERE picked.id = work.id AND n % 5 < 3;
  UPDATE work SET attempts_made = n % 2, response_status = 503 FROM picked WHERE picked.id = work.id AND n % 7 < 2;
  UPDATE work SET status = 'blocked', group_key = 'k' FROM picked WHERE picked.id = work.id AND status = 'queued' AND n % 4 = 0;
  UPDATE work SET status = 'delivering', claim_token = 1 FROM picked WHERE picked.id = work.id AND status = 'queued' AND n % 9 = 0;
  WITH moved AS (UPDATE record SET partition = 7 FROM picked WHERE picked.id = record.id AND n % 11 = 0 RETURNING record.id)
  UPDATE outcome SET partition = 7 FROM moved WHERE moved.id = outcome.id;
  DROP VIEW picked`;

beforeAll(async () => {
  system = await startSystem({ deliverers: 0 });
  db = new Database(system.env.DATABASE_URL, { size: 1 });
  projects = [await system.project(), await system.project()];
  for (const [index, project] of projects.entries()) {
    const call = async (method, path, body) => (await project[method.toLowerCase()](path, body)).body.data;
    const cluster = { sql: system.sql, client: { call } };
    await fill(cluster, index === 0 ? { finished: 1500, future: 200, held: 100 } : { finished: 200, future: 20 });
    if (index === 0) await fillJobsAndSchedules(cluster, { jobs: 200 });
    // A batch shares one time of creation.
    const requests = Array.from({ length: 30 }, (_, n) => ({ url: `https://h0.example.com:${443 + (n % 2)}/` }));
    await project.post('/v1/requests/batch', { requests }).expect(201);
  }
  await system.sql(VARY);
  await system.sql('CREATE TABLE plain AS SELECT * FROM delivery');
  ids = await system.sql('SELECT id, created_at, finished_at FROM plain ORDER BY id');
});
afterAll(() => Promise.all([db.close(), system.close()]));

function plainQuery({ projectId, kind, filter, anyOf, retrying, cutoff, cursor, oldestFirst, limit }) {
  const values = [];
  const when = (value, condition) => (value === undefined ? [] : condition.replaceAll('?', `$${values.push(value)}`));
  const time = (name) => filter[name] && new Date(filter[name].at);
  const shown = `CASE WHEN status = 'blocked' OR status = 'scheduled' AND due_at <= now() THEN 'queued' ELSE status END`;
  const ended = filter.status ? 'true' : `status <> 'cancelled'`;
  const conditions = [
    when(projectId, 'project_id = ?'),
    when(kind, 'kind = ?'),
    when(filter.status, `${shown} = ANY (?)`),
    ...['queue', 'url', 'dedupe_key', 'schedule_id', 'response_status'].map((name) =>
      when(filter[name], `${name} = ?`),
    ),
    when(filter.host, `(host = ? OR host || ':' || coalesce(substring(url FROM ':(\\d+)/'), '443') = ?)`),
    ...(filter.metadata ?? []).map(([key, value]) => when(value, `metadata ->> '${key}' = ?`)),
    when(time('created_after'), 'created_at > ?'),
    when(time('created_before'), 'created_at < ?'),
    when(time('completed_after'), `${ended} AND finished_at > ?`),
    when(time('completed_before'), `${ended} AND finished_at < ?`),
    ...Object.entries(anyOf).map(([name, each]) => when(each, `${name} = ANY (?)`)),
    when(
      filter.failing,
      `(status = 'failed' OR status IN ('scheduled', 'queued', 'blocked') AND attempts_made > 0) = ?`,
    ),
    when(retrying, '(attempts_made > 0) = ?'),
    when(cutoff, '(finished_at IS NULL OR finished_at >= ?)'),
    when(cursor, oldestFirst ? 'id > ?' : 'id < ?'),
  ].flat();
  const order = oldestFirst ? 'ASC' : 'DESC';
  return system.sql(
    `SELECT id FROM plain WHERE ${conditions.join(' AND ')} ORDER BY id ${order} LIMIT ${limit}`,
    values,
  );
}

const idOf = (row) => row.id;
const oneOf = fc.constantFrom;
const evenly = (max) => fc.noBias(fc.nat(max));
const seldom = (arbitrary, odds = 7) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: odds }, { arbitrary, weight: 1 });
const several = (...values) => fc.array(oneOf(...values), { minLength: 1, maxLength: 3 });

function listings() {
  const row = evenly(ids.length - 1).map((index) => ids[index]);
  // Times that rows have exactly, and those next to them, find the faults at the edges.
  const time = fc.oneof(
    evenly(31 * DAY).map((ms) => now - ms),
    fc
      .tuple(row, fc.boolean(), oneOf(-1, 0, 1))
      .map(([each, isEnd, ms]) => +((isEnd && each.finished_at) || each.created_at) + ms),
  );
  const instant = seldom(time.map((at) => ({ at })));
  const hosts = ['h0.example.com', 'h6.example.com', 'absent.example.com'];
  const requests = fc.record({
    kind: fc.constant('request'),
    filter: fc.record({
      status: seldom(several('scheduled', 'queued', 'delivering', 'succeeded', 'failed', 'cancelled'), 1),
      failing: seldom(fc.boolean(), 4),
      queue: seldom(oneOf('default', 'mail', 'held')),
      host: seldom(oneOf(...hosts, 'h0.example.com:443', 'h0.example.com:444')),
      url: seldom(oneOf('https://h0.example.com/hooks/7', 'https://h0.example.com/'), 20),
      dedupe_key: seldom(oneOf('finished-11', 'scheduled-21'), 20),
      schedule_id: seldom(oneOf(`sch_${'3'.padStart(24, '0')}`), 20),
      response_status: seldom(oneOf(200, 503)),
      metadata: seldom(several(['tier', 't1'], ['tier', 't0'], ['customer', '42'], ['order', 'finished-100'])),
      created_after: instant,
      created_before: instant,
      completed_after: instant,
      completed_before: instant,
    }),
    anyOf: fc.record({
      id: seldom(fc.array(row.map(idOf)), 20),
      queue: seldom(several('default', 'mail', 'held')),
      host: seldom(several(...hosts)),
      response_status: seldom(several(200, 503)),
    }),
    retrying: seldom(fc.boolean()),
  });
  const jobs = fc.record({
    kind: fc.constant('job'),
    filter: fc.record({ status: seldom(several('scheduled', 'succeeded', 'failed'), 1), created_before: instant }),
    anyOf: fc.record({
      operation_id: seldom(several('work'), 1),
      original_request_id: seldom(several('request-1', 'request-10'), 2),
    }),
  });
  const page = fc.record({
    projectId: oneOf(projects[0].id, projects[0].id, projects[1].id),
    cutoff: seldom(
      time.map((at) => new Date(at)),
      1,
    ),
    cursor: seldom(
      fc.oneof(
        row.map(idOf),
        time.map((at) => idFloor('req', at)),
      ),
      1,
    ),
    oldestFirst: fc.boolean(),
    limit: oneOf(1, 2, 7, 50, 2000),
  });
  return fc.tuple(fc.oneof(requests, requests, requests, jobs), page).map(([what, how]) => ({ ...what, ...how }));
}

// Set LIST_RUNS for a longer search.
test('a list gives the same rows as a plain query, for any filter, cursor and direction', async () => {
  const all = fc.sample(listings(), { seed: 14, numRuns: Number(process.env.LIST_RUNS ?? 200) });
  let withRows = 0;
  for (const listing of all) {
    const [rows, expected] = await Promise.all([
      listDeliveries(db, { ...listing, columns: 'id' }),
      plainQuery(listing),
    ]);
    if (rows.map(idOf).join() !== expected.map(idOf).join())
      throw new Error(`${rows.length} rows differ from the ${expected.length} expected of ${JSON.stringify(listing)}`);
    if (rows.length > 0) withRows++;
  }
  expect(withRows).toBeGreaterThan(all.length / 4);
}, 120_000);
