import {
  aheadOfRate,
  dataOf,
  expectNoErrors,
  ownLoopbackHost,
  QUICK_RETRIES,
  sendMany,
  sequencesOf,
  statusCounts,
  untilCounts,
  untilHealth,
  upTo,
} from '../support/flow.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const [CUSTOMERS, UPDATES_EACH] = [30, 5];
const TOTAL = CUSTOMERS * UPDATES_EACH;
const rate = { limit: 10, period_seconds: 0.1 };

let system;
beforeAll(async () => (system = await startSystem({ deliverers: 3 })));
afterAll(() => system.close());

test('updates reach a rate-limited partner in order, through an outage and an expired token', async () => {
  const [project, bystander] = [await system.project(), await system.receiver()];
  const taken = [];
  const partnerWith = (token) => (arrival) => {
    if (arrival.headers.authorization !== `Bearer ${token}`) return 401;
    taken.push(arrival);
    return 200;
  };
  const host = ownLoopbackHost();
  const goesDown = (arrival) => (arrival.index < 40 ? partnerWith('old')(arrival) : void before.close());
  const before = await system.receiver(goesDown, { host });

  await project.put('/v1/queues/partner', { rate, ordered: true }).expect(200);
  const began = Date.now();
  await sendMany(project, TOTAL, (index) => {
    const [key, n] = [`customer-${index % CUSTOMERS}`, Math.floor(index / CUSTOMERS)];
    const headers = { Authorization: 'Bearer old' };
    const retries = { max_attempts: 50, backoff: QUICK_RETRIES };
    return { url: before.url, queue: 'partner', concurrency_key: key, headers, body: { key, n }, ...retries };
  });

  await untilHealth(project, before, 'held');
  await system.reaches(await system.send({ url: bystander.url }), 'succeeded');
  await project.reaches(await project.send({ url: bystander.url }), 'succeeded');
  expect(await statusCounts(system, project)).not.toHaveProperty('failed');

  const returned = Date.now();
  const after = await system.receiver(partnerWith('new'), { host, port: before.port });
  await until(async () => {
    const { counts } = await dataOf(project.get('/v1/queues/partner'));
    return counts.scheduled + counts.queued + counts.delivering === 0;
  });
  const { failed } = await statusCounts(system, project);
  expect(failed).toBeGreaterThanOrEqual(TOTAL - 40);

  const replay = { filter: { host, queue: 'partner' }, headers: { Authorization: 'Bearer new' } };
  expect((await dataOf(project.post('/v1/requests/replay', replay))).count).toBe(failed);
  await untilCounts(system, project, { succeeded: TOTAL + 1, failed });

  // An update whose answer was lost as the partner went down comes again, straight after itself.
  const sequences = Object.values(sequencesOf(taken)).map((all) => all.filter((n, index) => n !== all[index - 1]));
  expect(sequences).toEqual(upTo(CUSTOMERS).map(() => upTo(UPDATES_EACH)));
  expect(aheadOfRate(before.arrivals, began, rate)).toEqual([]);
  // Each deliverer may have had a probe on its way as the partner returned.
  expect(aheadOfRate(after.arrivals.slice(3), returned, rate)).toEqual([]);
  expectNoErrors(system);
});
