import { idFloor } from '@sendwell/core/ids';
import { readFilter } from '@sendwell/core/requests/filter';
import { DAY, iso } from '@sendwell/core/time';
import { listDeliveries, listStatement } from '@sendwell/store/lists/list';
import { fill } from '../bench/fill.ts';
import { startSystem } from './support/system.ts';

let system, projectId;

beforeAll(async () => {
  system = await startSystem({ deliverers: 0 });
  const client = { call: async (_method, _path, request) => ({ id: await system.send(request) }) };
  await fill({ sql: system.sql, client }, { finished: 12_000, future: 3000, held: 3000 });
  [{ id: projectId }] = await system.sql('SELECT id FROM project');
});
afterAll(() => system.close());

const daysAgo = (days) => Date.now() - days * DAY;

const listing = (filter, depthInDays, limit = 11) => ({
  projectId,
  kind: 'request',
  filter: readFilter(filter),
  cutoff: new Date(0),
  cursor: depthInDays && idFloor('req', daysAgo(depthInDays)),
  limit,
});

const explain = async (text, values) =>
  (await system.sql(`EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ${text}`, values))[0]['QUERY PLAN'][0].Plan;

async function planOf(...page) {
  const { text, values } = await listStatement({ query: system.sql }, listing(...page));
  return explain(text, values);
}

const discarded = (node) =>
  (node['Rows Removed by Filter'] ?? 0) + (node.Plans ?? []).reduce((sum, child) => sum + discarded(child), 0);

const pagesRead = (plan) => plan['Shared Hit Blocks'] + plan['Shared Read Blocks'];

test.each([{}, { status: 'succeeded' }, { status: 'scheduled' }, { status: 'queued' }, { response_status: '200' }])(
  'a page of %j does not step over the newer rows of other statuses',
  async (filter) => {
    expect(discarded(await planOf(filter))).toBeLessThan(100);
  },
);

test.each([
  { queue: 'absent' },
  { host: 'absent.example.com' },
  { url: 'https://absent.example.com/' },
  { response_status: '418' },
  { dedupe_key: 'absent' },
  { schedule_id: 'sch_absent' },
  { 'metadata.tier': 'absent' },
  { created_after: iso(daysAgo(0.5)) },
  { created_before: iso(daysAgo(25)) },
  { completed_after: iso(daysAgo(0.5)) },
  { completed_before: iso(daysAgo(25)) },
])('finding that no finished request has %j reads a few pages, at any depth', async (filter) => {
  for (const depth of [undefined, 11]) {
    expect(pagesRead(await planOf({ status: 'succeeded,failed', ...filter }, depth))).toBeLessThan(30);
  }
});

test('the page after the last that completed since a time reads a few pages, and finds what lived long', async () => {
  const filter = { completed_after: iso(daysAgo(11)) };
  const [{ id }] = await system.sql(
    `UPDATE delivery SET finished_at = now() WHERE id = (SELECT min(id) FROM delivery WHERE status = 'succeeded') RETURNING id`,
  );
  expect(await listDeliveries({ query: system.sql }, listing(filter, 11.01))).toMatchObject([{ id }]);
  expect(pagesRead(await planOf(filter, 11.01))).toBeLessThan(30);
});

test('looking up an absent metadata value reads a bounded sample, and then the index', async () => {
  const plans = [];
  const query = async (text, values) => (plans.push(await explain(text, values)), system.sql(text, values));
  await listStatement({ query }, listing({ 'metadata.tier': 'absent' }));
  const [sample, lookUp] = plans;
  expect(discarded(sample)).toBeLessThanOrEqual(1000);
  expect(pagesRead(lookUp)).toBeLessThan(30);
});

test("a unique metadata value is looked up, also when it is in the planner's sample", async () => {
  const [{ id, order }] = await system.sql(
    `SELECT id, metadata ->> 'order' AS order FROM delivery, pg_stats
     WHERE tablename = 'delivery' AND attname = 'metadata' AND metadata = (histogram_bounds::text::jsonb[])[10]`,
  );
  const filter = { 'metadata.order': order };
  expect(await listDeliveries({ query: system.sql }, listing(filter))).toMatchObject([{ id }]);
  expect(discarded(await planOf(filter, undefined, 1))).toBeLessThan(10);
});

test('a metadata value that only older requests have is listed, however many have it', async () => {
  await system.sql(`UPDATE delivery SET metadata = '{"batch": 7}' WHERE status = 'succeeded'`);
  const newest = await system.sql(`SELECT id FROM delivery WHERE status = 'succeeded' ORDER BY id DESC LIMIT 11`);
  expect(await listDeliveries({ query: system.sql }, listing({ 'metadata.batch': '7' }))).toMatchObject(newest);
});
