import { setTimeout as sleep } from 'node:timers/promises';
import { dataOf, endpointProject, portalOf, startEndpointSystem } from '../support/endpoints.ts';
import { until } from '../support/until.ts';

const AN_HOUR = { initial_ms: 3_600_000 };

let system;
beforeAll(async () => (system = await startEndpointSystem()));
afterAll(() => system.close());

const dataIn = ({ text }) => JSON.parse(text).data;

async function customer(respond, fields = {}) {
  const [project, receiver] = [await endpointProject(system), await system.receiver(respond)];
  const endpoint = await project.endpoint({ url: receiver.url, tenant: 'acme', event_types: ['*'], ...fields });
  const publish = async (...all) => {
    for (const data of all) await project.publish({ tenant: 'acme', data });
  };
  const retrying = (count) => project.listed('status=scheduled&failing=true', count);
  /** Waits until the deliverer has stored a success, and has dealt with any outage that this ended. */
  const hasSettled = () =>
    until(async () => {
      const sql = 'SELECT FROM endpoint WHERE id = $1 AND failing_since IS NULL AND outage_until IS NULL';
      return (await system.sql(sql, [endpoint.id])).length > 0;
    });
  return { project, receiver, endpoint, publish, retrying, hasSettled };
}

test.concurrent.each([false, true])(
  'after 500s and a 410, one call sends each missed event once and in order (ordered: %s)',
  async (ordered) => {
    const { project, receiver, endpoint, publish } = await customer(() => 200, { max_attempts: 1, ordered });
    await publish('received');
    await project.listed('status=succeeded', 1);
    receiver.respond = () => 500;
    await publish(0, 1, 2, 'by hand');
    const failures = (await project.listed('status=failed', 4)).reverse();
    await project.act(endpoint, 'test', { type: 'invoice.paid' });
    // Its resend fails too, and has a later id than the first delivery of a later event.
    await project.post(`/v1/requests/${failures[0].id}/replay`).expect(201);
    await project.listed('status=failed', 6);
    receiver.respond = () => 200;
    await project.post(`/v1/requests/${failures[3].id}/replay`).expect(201);
    await project.listed('status=succeeded', 2);
    receiver.respond = () => 410;
    await publish(3);
    await project.shows(endpoint, ({ status }) => status === 'disabled');
    await publish(4, 5);
    await project.listed('status=failed', 9);

    // The earlier an event, the slower its answer, so only one at a time keeps them in order.
    const answered = [];
    const fixed = await system.receiver((arrival) =>
      sleep(30 - 5 * dataIn(arrival)).then(() => answered.push(dataIn(arrival)) && 200),
    );
    await project.change(endpoint, { url: fixed.url });
    const portal = await portalOf(system, project, 'acme');
    const recover = (body?) => portal.post(`/endpoints/${endpoint.id}/recover`, body);
    expect(await dataOf(recover({ dry_run: true }))).toEqual({
      resent: 6,
      brought_forward: 0,
      first_missed_at: failures[0].created_at,
      dry_run: true,
    });
    expect(await dataOf(recover({ dry_run: true, since: failures[2].created_at }))).toMatchObject({ resent: 4 });
    const twice = await Promise.all([dataOf(recover()), dataOf(recover())]);
    expect(twice[0].resent + twice[1].resent).toBe(6);
    await project.listed('status=succeeded', 8);
    expect(answered).toEqual([0, 1, 2, 3, 4, 5]);
    expect(fixed.arrivals.slice(0, 3).map(({ headers }) => headers['webhook-id'])).toEqual(
      failures.slice(0, 3).map(({ id }) => id),
    );
    expect(await dataOf(project.post('/v1/requests/replay', { all: true }))).toMatchObject({ count: 0 });
  },
);

test.concurrent(
  "a recovery brings retries forward, is answered once for its key, and respects the operator's pause",
  async () => {
    const { project, receiver, endpoint, publish, retrying } = await customer(() => 500, { backoff: AN_HOUR });
    await publish(0);
    await project.send({ endpoint: endpoint.id, body: { data: 'direct' } });
    await retrying(2);
    receiver.respond = () => 200;
    const portal = await portalOf(system, project, 'acme');
    const path = `/endpoints/${endpoint.id}/recover`;
    expect(await dataOf(portal.post(path, { dry_run: true }))).toMatchObject({ brought_forward: 1 });
    await project.act(endpoint, 'pause');
    await portal.post(path).expect(403);
    const recover = () => dataOf(project.post(`/v1${path}`).set('Idempotency-Key', 'once'));
    expect([await recover(), await recover()]).toMatchObject(Array(2).fill({ resent: 0, brought_forward: 2 }));
    await project.listed('status=succeeded', 2);
  },
);

test.concurrent('retries go out by themselves after a new URL, but not before a Retry-After', async () => {
  const refuse = (arrival) => ({ status: 500, headers: dataIn(arrival) === 'later' ? { 'Retry-After': '600' } : {} });
  const { project, endpoint, publish, retrying, hasSettled } = await customer(refuse, { backoff: AN_HOUR });
  await publish('soon', 'later');
  await retrying(2);
  await project.shows(endpoint, ({ failing_since }) => failing_since);
  const fixed = await system.receiver();
  await project.change(endpoint, { url: fixed.url });
  await project.listed('status=succeeded', 1);
  await hasSettled();
  await retrying(1);
  expect(fixed.arrivals.map(dataIn)).toEqual(['soon']);
});

test.concurrent(
  'a success after an outage brings its retries forward, and leaves an event that failed by itself',
  async () => {
    const poisoned = (arrival) => (dataIn(arrival) === 'poison' ? 500 : 200);
    const { project, receiver, endpoint, publish, retrying, hasSettled } = await customer(poisoned, {
      backoff: AN_HOUR,
    });
    await publish('poison');
    const [{ id }] = await retrying(1);
    await project.shows(endpoint, ({ failing_since }) => failing_since);
    await publish('fine');
    await hasSettled();
    await system.sql(`UPDATE work SET started_at = started_at - interval '1 min' WHERE id = $1`, [id]);

    receiver.respond = () => 500;
    await publish(1, 2, 3);
    await retrying(4);
    receiver.respond = poisoned;
    await publish('back');
    await project.listed('status=succeeded', 5);
    await hasSettled();
    expect(receiver.arrivals.filter((each) => dataIn(each) === 'poison')).toHaveLength(1);
  },
);

test.concurrent('an event takes a delay, and its key holds at each endpoint apart', async () => {
  const { project, receiver } = await customer(() => 200);
  const stuck = await system.receiver(() => {});
  await project.endpoint({ url: stuck.url, tenant: 'acme', event_types: ['*'] });
  for (const data of [1, 2]) await project.publish({ tenant: 'acme', data, concurrency_key: 'order-1' });
  await project.publish({ tenant: 'acme', data: 3, delay: '1d' });
  expect((await receiver.received(2)).map(dataIn)).toEqual([1, 2]);
  expect((await stuck.received()).map(dataIn)).toEqual([1]);
  await project.listed('status=scheduled', 2);
  const both = { type: 'a', data: 1, delay: 1, scheduled_at: '2030-01-01T00:00:00Z' };
  await project.post('/v1/events/batch', { events: [both] }).expect(422, /events\.0\.delay/);
});
