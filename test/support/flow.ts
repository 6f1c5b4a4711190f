import { randomInt } from 'node:crypto';
import { startReceiver } from './receiver.ts';
import { until } from './until.ts';

export const QUICK_RETRIES = { initial_ms: 10, max_ms: 20 };

export const upTo = (count) => Array.from({ length: count }, (_, index) => index);

/** Creates `count` requests in order, and gives their ids. */
export async function sendMany(client, count, request, batchSize = 1000) {
  const ids = [];
  while (ids.length < count) {
    const requests = upTo(Math.min(batchSize, count - ids.length)).map((index) => request(ids.length + index));
    const { items } = (await client.post('/v1/requests/batch', { requests }).expect(201)).body.data;
    ids.push(...items.map((item) => item.id));
  }
  return ids;
}

export const dataOf = async (call, status = 200) => (await call.expect(status)).body.data;

/** How many of the project's requests have each stored status. */
export async function statusCounts(system, project) {
  const text = `SELECT status, count(*)::int FROM delivery WHERE project_id = $1 AND kind = 'request' GROUP BY 1`;
  return Object.fromEntries((await system.sql(text, [project.id])).map((row) => [row.status, row.count]));
}

export const untilCounts = (system, project, counts, options) =>
  until(async () => expect(await statusCounts(system, project)).toEqual(counts) ?? true, options);

export const destinationOf = async (client, { url }) =>
  (await dataOf(client.get('/v1/destinations'))).items.find((item) => item.origin === url);

export const untilHealth = (client, receiver, health) =>
  until(async () => {
    const destination = await destinationOf(client, receiver);
    return destination?.health === health && destination;
  });

/** For a receiver that will close. On 127.0.0.1 the next server to start could be given its port. */
export const ownLoopbackHost = () => `127.6.${randomInt(256)}.${randomInt(1, 255)}`;

/** The address of a receiver that has just closed, so that connections to it are refused. */
export async function closedReceiver() {
  const receiver = await startReceiver(undefined, { host: ownLoopbackHost() });
  await receiver.close();
  return receiver;
}

/** Wraps `respond` so that `peak` tells how many of its calls were under way at once, in all or for one key. */
export function gauged(respond, keyOf = () => '') {
  const running = new Map();
  const measured = async (arrival, res) => {
    const key = keyOf(arrival);
    running.set(key, (running.get(key) ?? 0) + 1);
    measured.peak = Math.max(measured.peak, running.get(key));
    const reply = await respond(arrival, res);
    running.set(key, running.get(key) - 1);
    return reply;
  };
  return Object.assign(measured, { peak: 0 });
}

/**
 * The arrivals that came sooner after `began` than a rate allows. A slow machine can bunch arrivals, but it cannot
 * make one early, so tests ask this and leave single windows to the property test and the benchmark.
 */
export const aheadOfRate = (arrivals, began, { limit, period_seconds }) =>
  arrivals.filter(({ at }, index) => at < began + Math.floor(index / limit) * period_seconds * 1000);

/** The `n` of each arrival's JSON body, in order, by its `key`. */
export function sequencesOf(arrivals) {
  const sequences = {};
  for (const { key, n } of arrivals.map((arrival) => JSON.parse(arrival.text))) (sequences[key] ??= []).push(n);
  return sequences;
}

export const expectNoErrors = (system) => expect(system.logs.filter((line) => line.level === 'error')).toEqual([]);
