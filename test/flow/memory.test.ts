import { once } from 'node:events';
import net from 'node:net';
import { gzipSync } from 'node:zlib';
import { startApi } from '@sendwell/api/start';
import { loadSettings } from '@sendwell/core/settings';
import { Budget } from '@sendwell/http/budget';
import { clientFor } from '../support/client.ts';
import { dataOf, endpointProject, startEndpointSystem } from '../support/endpoints.ts';
import { until } from '../support/until.ts';

const MIB = 2 ** 20;
const TOTAL = 4 * MIB;
const LATER = { url: 'http://127.0.0.1/', delay: '1d' };
const emptyObjects = (count) => `[${'{},'.repeat(count - 1)}{}]`;

let system;
const apis = [];
beforeAll(async () => (system = await startEndpointSystem({ deliverers: 0 })));
afterAll(() => Promise.all([system, ...apis].map((each) => each.close())));

/** A new project, and a client of it on an api with a small budget, which notes the most that a call has asked for. */
async function smallApi() {
  const budget = new Budget(TOTAL);
  const shares = new Set();
  const seen = { most: 0 };
  const [open, tryGrow] = [budget.open.bind(budget), budget.tryGrow.bind(budget)];
  budget.open = (holder) => [...shares.add(open(holder))].at(-1);
  budget.tryGrow = (share, more) => ((seen.most = Math.max(seen.most, share.bytes + more)), tryGrow(share, more));
  const log = { debug() {}, info() {}, warn() {}, error() {} };
  const api = await startApi(loadSettings(system.env), { log, budget });
  apis.push(api);
  const project = await endpointProject(system);
  return {
    api,
    budget,
    project,
    client: clientFor(api.url, project.token),
    held: () => [...shares].filter((share) => !share.isClosed),
    async askedBy(pending) {
      seen.most = 0;
      await dataOf(pending);
      return seen.most;
    },
  };
}

const subscribe = (project, count, input?) =>
  Promise.all(
    Array.from({ length: count }, () => project.endpoint({ url: 'http://127.0.0.1/', event_types: ['*'], ...input })),
  );

test.concurrent('a call reserves for its parsed values, its fan-out and what it reads', async () => {
  const { project, client, askedBy } = await smallApi();
  const dense = gzipSync(`{"type":"a","data":${emptyObjects(100_000)}}`);
  expect(await askedBy(client.post('/v1/events', dense).set('Content-Encoding', 'gzip'))).toBeGreaterThan(MIB);

  await subscribe(project, 20);
  const events = Array(300).fill({ type: 'a', data: 1 });
  expect(await askedBy(client.post('/v1/events/batch', { events }))).toBeGreaterThan(6000 * 100);
  expect(await askedBy(client.get('/v1/requests?limit=200'))).toBeGreaterThan(MIB);

  const { id } = await project.publish({ metadata: { text: 'x'.repeat(16_000) } });
  const plain = await askedBy(client.get('/v1/usage'));
  expect(await askedBy(client.get(`/v1/events/${id}`))).toBeGreaterThan(plain + 20 * 4000);
});

test.concurrent('with no room left, large calls get a 503 and store nothing, and small ones go on', async () => {
  const { project, client, budget } = await smallApi();
  await subscribe(project, 5);
  const hogs = [TOTAL / 2, TOTAL / 8, 2 * TOTAL].map((bytes) => {
    const share = budget.open({ project_id: project.id });
    expect(budget.tryGrow(share, bytes)).toBe(true);
    return share;
  });
  const batch = () => client.post('/v1/events/batch', { events: Array(1000).fill({ type: 'a', data: 1 }) });
  const [refused] = await Promise.all([
    batch().expect(503),
    client.post('/v1/events', { type: 'a', data: 1 }).expect(201),
    client.send(LATER),
  ]);
  expect(refused.headers['retry-after']).toBe('1');
  expect((await project.read('/usage')).monthly_requests.used).toBe(6);

  for (const share of hogs) budget.close(share);
  await batch().expect(201);
});

test.concurrent('a call that is larger than the whole budget succeeds on an idle api, and is given back', async () => {
  const { client, held } = await smallApi();
  // Together these hold more values than are parsed at once.
  const event = `{"type":"a","data":${emptyObjects(300_000)}}`;
  const post = (text) => client.post('/v1/events/batch', gzipSync(text)).set('Content-Encoding', 'gzip');
  expect((await dataOf(post(`{"events":[${event},${event}]}`))).items).toHaveLength(2);
  for (const broken of [`{"type":"a","data":[1 2]}`, `{"type":"a","data":1,}`]) {
    const { body } = await post(`{"events":[${event},${event},${broken}]}`).expect(422);
    expect(body.error.message).toContain('Not valid JSON');
  }
  const tooMany = emptyObjects(600_000);
  for (const text of [tooMany, `{"events":[{"data":${tooMany}}]}`, '-'.repeat(2 * MIB)])
    expect((await post(text).expect(422)).body.error.message).toContain('at most 1,000,000');
  expect(held()).toEqual([]);
});

test.concurrent('responses count until they are written, and a caller who takes none makes way', async () => {
  const { api, project, client, held, budget } = await smallApi();
  const id = await client.send({ ...LATER, raw_body: 'x'.repeat(MIB) });
  const { token } = await system.key(project, ['payloads']);
  const call = `GET /v1/requests/${id}/payload HTTP/1.1\r\nHost: api\r\nAuthorization: Bearer ${token}\r\n\r\n`;
  const socket = net.connect(Number(new URL(api.url).port), '127.0.0.1').on('error', () => {});
  await once(socket.pause(), 'connect');
  // These are more than the kernel's buffers take.
  socket.write(call.repeat(16));
  await until(() => held().some(({ bytes }) => bytes > MIB / 4 && bytes < MIB / 2));

  // It is dropped only while a call waits for room. How long one does depends on the machine's speed.
  budget.isInTheWay = () => true;
  await until(() => held().length === 0);
  expect(budget.tryGrow(budget.open({ project_id: project.id }), 2 * TOTAL)).toBe(true);
  socket.destroy();
});

test.concurrent('a call reserves for the stored things that it reads or copies', async () => {
  const { project, client, askedBy } = await smallApi();
  const plain = await askedBy(client.get('/v1/usage'));
  const url = `http://127.0.0.1/${'x'.repeat(8000)}`;
  const [{ id }] = await subscribe(project, 4, { url, headers: { 'X-Large': 'x'.repeat(30_000) } });
  expect(await askedBy(client.get('/v1/endpoints'))).toBeGreaterThan(plain + 4 * 30_000);
  const requests = Array(100).fill({ endpoint: id, delay: '1d' });
  expect(await askedBy(client.post('/v1/requests/batch', { requests }))).toBeGreaterThan(100 * 8000);

  const openapi = { openapi: '3.1.0', info: { description: 'x'.repeat(MIB) }, paths: {} };
  await dataOf(project.put('/v1/operations', { base_url: 'http://127.0.0.1/', openapi }));
  expect(await askedBy(client.get('/v1/operations'))).toBeGreaterThan(plain + MIB);
});
