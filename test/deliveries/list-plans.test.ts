import { idFloor } from '@sendwell/core/ids';
import { readFilter } from '@sendwell/core/requests/filter';
import { DAY, iso } from '@sendwell/core/time';
import { withEvents } from '@sendwell/qstash/store/logs';
import { selectMessages } from '@sendwell/qstash/store/select';
import { Database } from '@sendwell/store/db/sql';
import { listDeliveries } from '@sendwell/store/lists/list';
import { fill, fillMessages } from '../../bench/fill.ts';
import { startSystem, withSystem } from '../support/system.ts';

let system, db, projectId;

beforeAll(async () => {
  system = await startSystem({ deliverers: 0 });
  db = new Database(system.env.DATABASE_URL, { size: 1 });
  const client = { call: async (_method, _path, request) => ({ id: await system.send(request) }) };
  await fill({ sql: system.sql, client }, { finished: 12_000, future: 3000, held: 3000 });
  [{ id: projectId }] = await system.sql('SELECT id FROM project');
});
afterAll(() => Promise.all([db.close(), system.close()]));

const daysAgo = (days) => Date.now() - days * DAY;

const ROWS_READ = `
  SELECT sum(pg_stat_get_xact_tuples_returned(oid))::int AS count FROM pg_class WHERE relname ~ '^(work|record|outcome)($|_)'`;

/** Gives a page, and how many index entries and scanned rows Postgres read for it. */
async function countReads(readPage, on = db) {
  let read = 0;
  async function pipeline(queries) {
    const results = await on.pipeline({ before: [ROWS_READ], ...queries, after: [ROWS_READ] });
    read += results.after[0].count - results.before[0].count;
    return results;
  }
  return { rows: await readPage({ pipeline }), read };
}

function list(filter, depthInDays?) {
  const cursor = depthInDays && idFloor('req', daysAgo(depthInDays));
  const listing = { projectId, kind: 'request', filter: readFilter(filter), cutoff: new Date(0), cursor, limit: 11 };
  return countReads((counted) => listDeliveries(counted, listing));
}

test.each([{}, { status: 'succeeded' }, { status: 'scheduled' }, { status: 'queued' }, { response_status: '200' }])(
  'a page of %j does not step over the newer rows of other statuses',
  async (filter) => {
    const { rows, read } = await list(filter);
    expect(rows).toHaveLength(11);
    expect(read).toBeGreaterThan(11);
    expect(read).toBeLessThan(600);
  },
);

test.each([
  { queue: 'absent' },
  { host: 'absent.example.com' },
  { url: 'https://absent.example.com/' },
  { response_status: '418' },
  { dedupe_key: 'absent' },
  { schedule_id: 'sch_absent' },
  { created_after: iso(daysAgo(-1)) },
  { created_before: iso(daysAgo(30)) },
  { completed_after: iso(daysAgo(0.5)) },
  { completed_before: iso(daysAgo(30)) },
  { completed_after: iso(daysAgo(0.5)), response_status: '200' },
  { status: 'failed', queue: 'mail', response_status: '418' },
])('finding that no request has %j reads a few rows, at any depth', async (filter) => {
  for (const more of [{}, { status: 'succeeded,failed' }]) {
    for (const depth of [undefined, 11]) {
      const { rows, read } = await list({ ...more, ...filter }, depth);
      expect(rows).toEqual([]);
      expect(read).toBeLessThan(100);
    }
  }
});

test('the page after the last that completed since a time reads a few rows, and finds what lived long', async () => {
  const [{ id }] = await system.sql(
    `UPDATE outcome SET finished_at = now() WHERE id = (SELECT min(id) FROM outcome WHERE status = 'succeeded') RETURNING id`,
  );
  for (const more of [{}, { response_status: '200' }, { queue: 'default' }]) {
    const { rows, read } = await list({ completed_after: iso(daysAgo(11)), ...more }, 11.01);
    expect(rows).toMatchObject([{ id }]);
    expect(read).toBeLessThan(150);
  }
});

test('an absent or unique metadata value costs a bounded sample, and then a look-up in the index', async () => {
  const [{ id, order }] = await system.sql(
    `SELECT id, metadata ->> 'order' AS order FROM record, pg_stats
     WHERE tablename = 'record_2' AND attname = 'metadata' AND metadata = (histogram_bounds::text::jsonb[])[10]`,
  );
  const [absent, unique] = [await list({ 'metadata.tier': 'absent' }), await list({ 'metadata.order': order })];
  expect([absent.rows, unique.rows]).toMatchObject([[], [{ id }]]);
  expect(Math.max(absent.read, unique.read)).toBeLessThan(3000);
});

test('a metadata value that only older requests have is listed, however many have it', async () => {
  await system.sql(`UPDATE record SET metadata = '{"batch": 7}' WHERE partition <= 2`);
  const newest = await system.sql('SELECT id FROM record WHERE partition <= 2 ORDER BY id DESC LIMIT 11');
  expect((await list({ 'metadata.batch': '7' })).rows).toMatchObject(newest);
});

test('a backlog that is due but not yet staged is not read whole', async () => {
  await system.sql(`UPDATE work SET due_at = created_at WHERE status = 'scheduled'`);
  const { rows, read } = await list({ status: 'queued' }, 0.55);
  expect(rows).toMatchObject(Array.from({ length: 11 }, () => ({ status: 'scheduled' })));
  expect(read).toBeLessThan(1000);
});

test('a few failing requests are found without reading those that wait or have succeeded', async () => {
  const retrying = await system.sql(
    `UPDATE work SET attempts_made = 1 WHERE id IN (SELECT min(id) FROM work GROUP BY status) RETURNING id`,
  );
  for (const more of [{}, { status: 'scheduled,queued' }, { status: 'queued' }, { queue: 'held' }]) {
    const { rows, read } = await list({ failing: 'true', ...more });
    expect(rows.filter(({ status }) => status !== 'failed')).toHaveLength(more.queue ? 1 : retrying.length);
    expect(read).toBeLessThan(600);
  }
});

test('the same list is planned once on a connection', async () => {
  // A process keeps plans for only so many lists, and this worker's other files may have used them up.
  const fresh = await import('../../packages/store/src/lists/list.ts?fresh');
  const own = new Database(system.env.DATABASE_URL, { size: 1 });
  const listing = { projectId: (await system.project()).id, kind: 'request', filter: {}, limit: 11 };
  async function plansAfterList() {
    await fresh.listDeliveries(own, listing);
    const text = `SELECT sum(generic_plans)::int AS kept, sum(custom_plans)::int AS made FROM pg_prepared_statements`;
    return (await own.query(text))[0];
  }
  try {
    const { kept, made } = await plansAfterList();
    expect(kept).toBeGreaterThan(0);
    expect(await plansAfterList()).toEqual({ kept: kept + 1, made });
  } finally {
    await own.close();
  }
});

test('a plan that was kept while the tables were empty does not read a backlog to find what is failing', () =>
  withSystem({ deliverers: 0 }, async (empty) => {
    const project = await empty.project();
    const own = new Database(empty.env.DATABASE_URL, { size: 1 });
    const listing = { projectId: project.id, kind: 'request', filter: { failing: true }, limit: 11 };
    const failing = () => countReads((counted) => listDeliveries(counted, listing), own);
    await empty.sql('VACUUM ANALYZE work');
    await failing();
    const requests = Array(500).fill({ url: 'https://example.com/', delay: '1h' });
    await project.post('/v1/requests/batch', { requests }).expect(201);
    const { rows, read } = await failing().finally(() => own.close());
    expect(rows).toEqual([]);
    expect(read).toBeLessThan(100);
  }));

describe('QStash messages', () => {
  const RARE = { topicName: 'rare', scheduleId: 'scd_rare', callerIp: '10.0.0.7', path: '/rare/path' };
  let oldest;

  beforeAll(async () => {
    const { body } = await system.post('/v2/publish/https://example.com/').set('Upstash-Delay', '1d').expect(201);
    await fillMessages({ sql: system.sql }, body.messageId, 3000);
    const { path, ...details } = RARE;
    oldest = await system.sql(
      `UPDATE record SET url = $1, details = details || $2
       WHERE id = (SELECT min(id) FROM record WHERE kind = 'message') RETURNING id`,
      [`http://a${path}?next=/other`, details],
    );
  });

  const select = (filter) => countReads((counted) => selectMessages(counted, { projectId, filter, limit: 11 }));

  test.each(Object.keys(RARE))('an absent or rare %s costs a few rows', async (name) => {
    const [absent, rare] = [await select({ [name]: ['absent'] }), await select({ [name]: ['absent', RARE[name]] })];
    expect([absent.rows, rare.rows]).toMatchObject([[], oldest]);
    expect(Math.max(absent.read, rare.read)).toBeLessThan(100);
  });

  test('a list of callbacks does not read the messages, whose index keys they share', async () => {
    const listing = { projectId, kind: 'message_callback', limit: 11 };
    const { rows, read } = await countReads((counted) => listDeliveries(counted, listing));
    expect(rows).toEqual([]);
    expect(read).toBeLessThan(300);
  });

  test('a rare retry is found among the failed attempts, without reading the other messages', async () => {
    const retried = await system.sql(
      `UPDATE attempt SET retry = '{}' WHERE delivery_id = (SELECT min(delivery_id) FROM attempt WHERE delivery_id LIKE 'msg%')
       RETURNING delivery_id AS id`,
    );
    const selection = { projectId, filter: {}, limit: 11, ...withEvents(['RETRY']) };
    const { rows, read } = await countReads((counted) => selectMessages(counted, selection));
    expect(retried).toHaveLength(1);
    expect(rows).toMatchObject(retried);
    expect(read).toBeLessThan(1500);
  });
});
