import { DeliveryFactory } from '@sendwell/core/delivery/factory';
import { Keyring } from '@sendwell/core/keyring';
import { loadSettings } from '@sendwell/core/settings';
import { Database } from '@sendwell/store/db/sql';
import { acceptCalls } from '@sendwell/store/deliveries/accept';
import { claimAbandoned, claimExpired } from '@sendwell/store/engine/claim-to-end';
import { complete } from '@sendwell/store/engine/complete';
import { openEngineDatabase } from '@sendwell/store/engine/database';
import { fetchLimited } from '@sendwell/store/engine/fetch-limited';
import { fetchUnlimited } from '@sendwell/store/engine/fetch-unlimited';
import { queueHeads, scanLanes } from '@sendwell/store/engine/lane-heads';
import { readPendingWork } from '@sendwell/store/engine/pending-work';
import { probeCandidates } from '@sendwell/store/engine/probe-candidates';
import { scanGroups } from '@sendwell/store/engine/scan-groups';
import { scanTimers } from '@sendwell/store/engine/scan-timers';
import { stageByProject, stageOldest } from '@sendwell/store/engine/stage';
import { readCurrentVersion } from '@sendwell/store/engine/write-results';
import { spreadPartitions } from '../../bench/fill.ts';
import { startSystem } from '../support/system.ts';

const GROUP = 'group_position group_position group_rank running_group running_group';
const CLAIM = 'record_pkey';

/** The indexes that each statement is written for, once for each scan that EXPLAIN shows. Those of `work` lack their prefix. */
const INTENDED = {
  'fetch-unlimited': `lane lane ${CLAIM}`,
  'fetch-limited': `lane lane lane lane group_rank group_rank running ${GROUP} ${CLAIM}`,
  'release-heads': `blocked ${GROUP}`,
  'scan-groups': `blocked blocked ${GROUP}`,
  'scan-lanes': 'lane lane',
  'queue-heads': 'lane lane',
  'full-queue-heads': 'lane lane',
  'probe-candidates': 'lane record_pkey',
  'scan-timers': 'timer',
  'stage-oldest': 'timer timer timer:whole group_position',
  'stage-by-project': 'project_timer project_timer project_timer timer timer:whole group_position',
  requeue: 'record_pkey',
  'pending-work': 'blocked:whole expiry:whole pkey timer:whole',
  'read-version': 'pkey',
  'claim-expired': `expiry ${CLAIM}`,
  'claim-abandoned': `pkey ${CLAIM}`,
};

/** The indexes that the api's prepared statements may use. */
const ALLOWED_IN_API = {
  'insert-deliveries': 'group_position',
  'read-key-holders': 'dedupe pkey record_pkey outcome_pkey',
  'lock-key-holders': 'dedupe pkey',
  'confirm-key-holders': 'dedupe record_pkey',
  refresh: 'pkey record_pkey group_position',
};

let system;
let db;
/** With the settings of an api, whose plans are not all fixed. */
let apiDb;

// The pool has one connection, so all the statements are prepared on it.
beforeAll(async () => {
  system = await startSystem({ deliverers: 0 });
  db = openEngineDatabase(system.env.DATABASE_URL, 1);
  apiDb = new Database(system.env.DATABASE_URL, { size: 1, session: 'SET plan_cache_mode = force_generic_plan' });
  const keyring = new Keyring(loadSettings(system.env).encryptionKeys);
  const factory = new DeliveryFactory(keyring, Date);
  for (const _ of ['insert', 'upsert']) {
    const spec = {
      kind: 'request',
      url: new URL('http://127.0.0.1:1/'),
      dedupe_key: 'a',
      scheduled_at: Date.now() + 1e9,
    };
    await acceptCalls(apiDb, keyring, [{ deliveries: [factory.build('prj', spec, {})], response: () => ({}) }]);
  }
  await system.send({ url: 'http://127.0.0.1:1/', concurrency_key: 'a' });
  const [lane] = await scanLanes(db, undefined, 1);
  const claimant = { deliverer: 'dlv', token: 1 };
  const request = { ...lane, room: 1, bytes: 0, lookahead: 0 };
  const [claim] = (await fetchLimited(db, claimant, [{ ...lane, lanes: [request] }])).lanes[0].claims;
  const current = await readCurrentVersion(db, 'dlv', claim);
  for (const ending of [{ status: 'queued', due_at: 0 }, { status: 'succeeded' }]) {
    const settlement = { ...ending, attempts_made: 0, crashes: 0 };
    await complete({ db }, 'dlv', [{ claim, current, settlement, followUps: [] }]);
  }
  await fetchUnlimited(db, claimant, [request]);
  await queueHeads(db, lane);
  await probeCandidates(db, [lane]);
  await scanGroups(db, undefined, 1);
  await scanTimers(db, 0, 1, 1);
  await stageOldest(db);
  await stageByProject(db, '');
  await readPendingWork(db);
  await claimExpired(db, claimant);
  await claimAbandoned(db, claimant, { tokensInFlight: [] });
});

afterAll(() => Promise.all([db.close(), apiDb.close(), system.close()]));

/** A look-up in a partitioned table counts once if it has the same plan in every partition. */
function scansOf(node) {
  const below = (node.Plans ?? []).flatMap(scansOf);
  const isOverPartitions = node.Plans?.every((child) => /_\d+$/.test(child['Relation Name']));
  if (node['Node Type'] === 'Append' && isOverPartitions) return [...new Set(below)];
  const isScan = !['ModifyTable', 'Tid Scan'].includes(node['Node Type']);
  if (!isScan || !/^(work|(record|outcome|attempt)_\d+)$/.test(node['Relation Name'])) return below;
  const index = node['Index Name']?.replace(/^work_|_\d+/, '') ?? `${node['Node Type']} on ${node['Relation Name']}`;
  return [index + (node['Index Cond'] ? '' : ':whole'), ...below];
}

async function scansOn(sql) {
  await sql.query('DISCARD PLANS');
  const statements = await sql.query('SELECT name, parameter_types::text[] AS types FROM pg_prepared_statements');
  const used = {};
  for (const { name, types } of statements) {
    const values = types.length > 0 ? `(${types.map(() => 'NULL').join()})` : '';
    const [{ 'QUERY PLAN': plan }] = await sql.query(`EXPLAIN (FORMAT JSON) EXECUTE "${name}" ${values}`);
    const scans = scansOf(plan[0].Plan).sort();
    if (scans.length > 0) used[name] = scans.join(' ');
  }
  return used;
}

async function expectIntendedPlans() {
  const ofApi = Object.entries(await scansOn(apiDb));
  expect(ofApi.map(([name]) => name).sort()).toEqual(Object.keys(ALLOWED_IN_API).sort());
  for (const [name, scans] of ofApi)
    expect(ALLOWED_IN_API[name].split(' ')).toEqual(expect.arrayContaining(scans.split(' ')));
  expect(await scansOn(db)).toEqual(
    Object.fromEntries(Object.entries(INTENDED).map(([name, all]) => [name, all.split(' ').sort().join(' ')])),
  );
}

const FILL = (key) => `
  WITH shaped AS (
    SELECT n, 'req_' || lpad(n::text, 24, '0') AS id, ($2::delivery_status[])[1 + n % cardinality($2::delivery_status[])] AS status,
      now() + n * interval '1 ms' AS at, 1 + n % (SELECT greatest(count(*) - 1, 1) FROM partition) AS partition
    FROM generate_series(1, $1) AS n
  ), records AS (
    INSERT INTO record (
      id, partition, project_id, kind, priority, created_at, max_attempts, timeout_ms, backoff_initial_ms, backoff_max_ms, queue,
      host, method, url, payload)
    SELECT id, partition, 'prj', 'request', 0, at, 1, 1, 1, 1, 'default', 'example.com', 'POST', 'https://example.com/', '' FROM shaped
  ), attempts AS (
    INSERT INTO attempt (delivery_id, partition, sequence, number, started_at, finished_at, succeeded)
    SELECT id, partition, 1, 1, at, at, false FROM shaped WHERE status = 'failed'
  )
  INSERT INTO work (
    id, partition, project_id, status, priority, payload_bytes, created_at, due_at, first_due_at, queue, origin, group_key, claim_token,
    is_limited)
  SELECT id, partition, 'prj', status, 0, 0, at, at, at, 'default', 'https://example.com', ${key},
    CASE WHEN status = 'delivering' THEN 1 END, CASE WHEN status = 'delivering' AND ${key} IS NOT NULL THEN true END
  FROM shaped WHERE status <= 'delivering'`;

describe.each([
  ['one partition', async () => {}],
  ['seven partitions', () => spreadPartitions(system)],
])('with %s', (_partitions, prepare) => {
  beforeAll(prepare);

  test('each statement walks its own indexes', expectIntendedPlans);

  test.each([
    ['nothing', 0, ['queued'], 'NULL'],
    ['a few rows', 60, ['failed', 'queued', 'blocked', 'delivering'], `left(n::text, n % 3)`],
    ['history', 3000, ['failed'], 'NULL'],
    ['a backlog', 3000, ['queued'], 'NULL'],
    ['future work', 3000, ['scheduled'], 'NULL'],
    ['running work', 3000, ['delivering'], 'NULL'],
    ['one long group', 3000, ['blocked'], `'a'`],
    ['many groups', 3000, ['queued', 'blocked', 'blocked'], `'k' || n % 500`],
    ['everything', 3000, ['scheduled', 'queued', 'blocked', 'delivering', 'failed'], `left(n::text, n % 3)`],
  ])('also in tables that hold %s, before and after they are analysed', async (_name, count, statuses, key) => {
    await system.sql('DELETE FROM record; DELETE FROM attempt; TRUNCATE work');
    await system.sql(FILL(key), [count, statuses]);
    await expectIntendedPlans();
    await system.sql('VACUUM ANALYZE work, record, attempt');
    await expectIntendedPlans();
  });
});
