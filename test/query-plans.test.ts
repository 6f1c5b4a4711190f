import { claimGated } from '@sendwell/store/engine/claim-gated';
import { claimOpen } from '@sendwell/store/engine/claim-open';
import { openEngineDatabase } from '@sendwell/store/engine/database';
import { scanLines } from '@sendwell/store/engine/lines';
import { readOutlook } from '@sendwell/store/engine/outlook';
import { promoteDue } from '@sendwell/store/engine/promote';
import { readStanding, recordIfClaimed } from '@sendwell/store/engine/record';
import { scanLanes } from '@sendwell/store/engine/scan-lanes';
import { scanTimers } from '@sendwell/store/engine/scan-timers';
import { takeAbandoned, takeExpired } from '@sendwell/store/engine/take-over';
import { startSystem } from './support/system.ts';

const LINE = 'order running running_key turn';

/** The indexes of `delivery` that each statement is written for, once for each scan that EXPLAIN shows. */
const INTENDED = {
  'claim-open': 'lane lane',
  'gated-candidates': `lane lane ${LINE}`,
  'claim-and-park': 'pkey pkey',
  'read-limits': 'running',
  'release-lines': `blocked blocked pkey pkey ${LINE}`,
  'scan-lines': `blocked blocked pkey ${LINE}`,
  'scan-lanes': 'lane lane',
  'scan-timers': 'timer',
  promote: 'timer timer',
  outlook: 'blocked:whole expiry:whole lane:whole running:whole timer:whole',
  record: 'pkey',
  'read-standing': 'pkey',
  'take-expired': 'expiry',
  'take-abandoned': 'running:whole',
};

let system;
let db;

// The calls follow one another, so the pool prepares them all on its one connection.
beforeAll(async () => {
  system = await startSystem({ deliverers: 0 });
  db = openEngineDatabase(system.env.DATABASE_URL);
  await system.send({ url: 'http://127.0.0.1:1/' });
  const [lane] = await scanLanes(db, undefined, 1);
  const claimant = { deliverer: 'dlv', token: 1 };
  const pull = { ...lane, room: 1, bytes: 0, lookahead: 0 };
  const lines = [{ ...lane, concurrency_key: 'a' }];
  const [claim] = (await claimGated(db, claimant, { projectId: lane.project_id, lanes: [pull], lines })).lanes[0]
    .claims;
  const settlement = { status: 'succeeded', attempts_made: 0, crashes: 0 };
  await readStanding(db, 'dlv', claim);
  await recordIfClaimed(db, 'dlv', [{ claim, standing: claim, settlement, followUps: [] }]);
  await claimOpen(db, claimant, [pull]);
  await scanLines(db, undefined, 1);
  await scanTimers(db, 0, 1, 1);
  await promoteDue(db);
  await readOutlook(db);
  await takeExpired(db, claimant);
  await takeAbandoned(db, claimant, { tokensInHand: [] });
});

afterAll(() => Promise.all([db.close(), system.close()]));

function* scansOf(node) {
  if (node['Relation Name'] === 'delivery' && !['ModifyTable', 'Tid Scan'].includes(node['Node Type']))
    yield (node['Index Name']?.replace('delivery_', '') ?? node['Node Type']) + (node['Index Cond'] ? '' : ':whole');
  for (const child of node.Plans ?? []) yield* scansOf(child);
}

async function expectIntendedPlans() {
  await db.query('DISCARD PLANS');
  const statements = await db.query('SELECT name, cardinality(parameter_types) AS count FROM pg_prepared_statements');
  const used = {};
  for (const { name, count } of statements) {
    const values = count > 0 ? `(${Array(count).fill('NULL').join()})` : '';
    const [{ 'QUERY PLAN': plan }] = await db.query(`EXPLAIN (FORMAT JSON) EXECUTE "${name}" ${values}`);
    const scans = [...scansOf(plan[0].Plan)].sort();
    if (scans.length > 0) used[name] = scans;
  }
  expect(used).toEqual(
    Object.fromEntries(Object.entries(INTENDED).map(([name, all]) => [name, all.split(' ').sort()])),
  );
}

async function fill(count, statuses, key) {
  await system.sql('TRUNCATE delivery');
  await system.sql(
    `INSERT INTO delivery (
      id, project_id, kind, status, priority, due_at, first_due_at, created_at, updated_at, max_attempts, timeout_ms, backoff_initial_ms,
      backoff_max_ms, queue, origin, concurrency_key, host, method, url, payload, claim_token, finished_at)
    SELECT 'req_' || lpad(n::text, 24, '0'), 'prj', 'request', status, 0, at, at, at, at, 1, 1, 1, 1, 'default', 'https://example.com',
      ${key}, 'example.com', 'POST', 'https://example.com/', '', CASE WHEN status = 'delivering' THEN 1 END, CASE WHEN status >= 'succeeded' THEN at END
    FROM generate_series(1, $1) AS n,
      LATERAL (SELECT ($2::delivery_status[])[1 + n % cardinality($2::delivery_status[])] AS status, now() + n * interval '1 ms' AS at) AS facts`,
    [count, statuses],
  );
}

test('on a new table, each statement walks its own indexes', expectIntendedPlans);

test.each([
  ['nothing', 0, ['queued'], `''`],
  ['a few rows', 60, ['succeeded', 'queued', 'blocked', 'delivering'], `left(n::text, n % 3)`],
  ['history', 5000, ['succeeded'], `''`],
  ['a backlog', 5000, ['queued'], `''`],
  ['future work', 5000, ['scheduled'], `''`],
  ['one long line', 5000, ['blocked'], `'a'`],
  ['many lines', 5000, ['queued', 'blocked', 'blocked'], `'k' || n % 500`],
  ['everything', 5000, ['scheduled', 'queued', 'blocked', 'delivering', 'failed'], `left(n::text, n % 3)`],
])('and on one that holds %s, before and after it is analysed', async (_name, count, statuses, key) => {
  await fill(count, statuses, key);
  await expectIntendedPlans();
  await system.sql('VACUUM ANALYZE delivery');
  await expectIntendedPlans();
});
