import { Outbox } from '@sendwell/sdk/outbox';
import supertest from 'supertest';
import { spawnSendwell } from '../support/binary.ts';
import { clientFor } from '../support/client.ts';
import { startReceiver } from '../support/receiver.ts';
import { startSystem, testEnv } from '../support/system.ts';
import { until } from '../support/until.ts';

const CALLERS_SPAN = 'b'.repeat(16);
const traceOf = (digit) => ({
  traceparent: `00-${digit.repeat(32)}-${CALLERS_SPAN}-01`,
  tracestate: `vendor=${digit}`,
});
const contextOf = ({ headers: { traceparent, tracestate } }) => ({ traceparent, tracestate });

describe('with no exporter', () => {
  let system;
  beforeAll(async () => (system = await startSystem()));
  afterAll(() => system.close());

  const trace = traceOf('1');
  test.each([
    ['a request and its callback', 2, (url) => system.post('/v1/requests', { url, callback_url: url })],
    ['a quick send', 1, (url) => system.post(`/v1/send/${url}`, 'a')],
    ['a message and its callback', 2, (url) => system.post(`/v2/publish/${url}`, 'a').set('Upstash-Callback', url)],
    ["a run's step", 1, (url) => system.post(`/v2/trigger/${url}`, '{}')],
  ])('%s arrives in the trace of its call', async (_, count, call) => {
    const receiver = await system.receiver();
    await call(receiver.url).set(trace).expect(201);
    expect((await receiver.received(count)).slice(0, count).map(contextOf)).toEqual(Array(count).fill(trace));
  });

  test("the outbox's items keep their own trace, and a repeat in another trace is still a repeat", async () => {
    const receiver = await system.receiver();
    await system.post('/v1/endpoints', { url: `${receiver.url}/event`, event_types: ['*'] }).expect(201);
    const written = [];
    const outbox = new Outbox(async (_, [, items]) => items && written.push(JSON.parse(JSON.parse(items)[0])), {
      trace: { ...traceOf('2'), baggage: 'a=b' },
    });
    await outbox.requests.create({ url: `${receiver.url}/own`, idempotency_key: 'once' });
    await outbox.events.create({ type: 'a', data: 1 });

    const requests = [
      written[0],
      { url: `${receiver.url}/call` },
      { url: `${receiver.url}/invalid`, traceparent: 'x' },
    ];
    const [{ id }] = (await system.post('/v1/requests/batch', { requests }).set(trace).expect(201)).body.data.items;
    await system.post('/v1/events', written[1]).expect(201);
    expect(Object.fromEntries((await receiver.received(4)).map((each) => [each.url, contextOf(each)]))).toEqual({
      '/own': traceOf('2'),
      '/event': traceOf('2'),
      '/call': trace,
      '/invalid': trace,
    });
    expect(await system.send({ ...written[0], ...traceOf('3') })).toBe(id);
    expect((await system.detail(id)).trace_id).toBe('2'.repeat(32));
  });

  test("a request's own header goes alone, and a cancel's callback stays in the request's trace", async () => {
    const receiver = await system.receiver();
    await system.post('/v1/requests', { url: receiver.url, headers: { Traceparent: 'mine' } }).set(trace);
    await receiver.received();
    const later = await system
      .post('/v1/requests', { url: receiver.url, delay: '1h', callback_url: receiver.url })
      .set(trace);
    await system.post(`/v1/deliveries/${later.body.data.id}/cancel`).set(traceOf('4')).expect(200);
    expect((await receiver.received(2)).map(contextOf)).toEqual([{ traceparent: 'mine' }, trace]);
  });
});

async function serve(more, work) {
  const [env, collector] = [await testEnv(), await startReceiver()];
  const receiver = await startReceiver(({ url, headers }) =>
    url.includes('flaky') && headers['sendwell-attempt'] === '1' ? { status: 503, body: 'private' } : 200,
  );
  const server = spawnSendwell(['serve'], { ...env, OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, ...more });
  try {
    const [, url] = await server.prints(/"url":"([^"]+)"[^]*deliverer is ready/);
    await work({ client: clientFor(url, env.SENDWELL_API_KEY), server, collector, receiver });
  } finally {
    await Promise.all([server.stop('SIGKILL'), collector.close(), receiver.close()]);
  }
}

const attributesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

test("accepting and each attempt are spans in the caller's trace, and hold nothing private", () =>
  serve(
    { OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json', OTEL_SERVICE_NAME: 'hooks' },
    async ({ client, server, collector, receiver }) => {
      const request = {
        url: `${receiver.url}/flaky/private?private`,
        body: 'private',
        headers: { a: 'private' },
        backoff: { initial_ms: 1 },
      };
      const { id } = (await client.post('/v1/requests', request).set(traceOf('1')).expect(201)).body.data;
      expect((await client.reaches(id, 'succeeded')).trace_id).toBe('1'.repeat(32));

      const unsampled = { traceparent: traceOf('2').traceparent.replace(/01$/, '00') };
      await client.post(`/v1/send/${receiver.url}/unsampled`).set(unsampled).expect(201);
      const source = (await client.post('/v1/sources', { key: 's', scheme: 'none' }).expect(201)).body.data;
      await client.post('/v1/endpoints', { url: `${receiver.url}/private`, source: 's' }).expect(201);
      await supertest(source.url).post('').send('private').expect(200);
      const arrivals = await receiver.received(4);
      await until(async () => (await client.get('/v1/deliveries?status=succeeded')).body.data.items.length === 3);
      expect(await server.stop()).toBe(0);

      const exports = collector.arrivals.flatMap(({ text }) => JSON.parse(text).resourceSpans);
      expect(attributesOf(exports[0].resource)['service.name']).toBe('hooks');
      const spans = exports.flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans));
      const [accept, failed, succeeded] = spans
        .filter(({ traceId }) => traceId === '1'.repeat(32))
        .sort((a, b) => a.startTimeUnixNano.localeCompare(b.startTimeUnixNano));
      expect(accept).toMatchObject({ name: 'sendwell accept', parentSpanId: CALLERS_SPAN });
      expect([failed, succeeded]).toMatchObject(
        [2, 0].map((code) => ({ name: 'sendwell attempt', parentSpanId: accept.spanId, status: { code } })),
      );
      expect(attributesOf(failed)).toMatchObject({
        'sendwell.delivery.id': id,
        'sendwell.attempt': 1,
        'http.response.status_code': 503,
      });
      expect(arrivals.slice(0, 2).map(contextOf)).toEqual(
        [failed, succeeded].map(({ traceId, spanId }) => ({
          traceparent: `00-${traceId}-${spanId}-01`,
          tracestate: 'vendor=1',
        })),
      );

      const forwarded = arrivals.find(({ url }) => url === '/private').headers.traceparent;
      expect(spans.filter(({ traceId }) => forwarded.includes(traceId))).toHaveLength(2);
      expect(spans).toHaveLength(5);
      expect(JSON.stringify(exports)).not.toMatch(new RegExp(`private|flaky|/v1|${source.url.slice(-20)}`));
    },
  ));

test('spans go as protobuf by default, and a collector that refuses them stops no delivery', () =>
  serve(
    { OTEL_BSP_SCHEDULE_DELAY: '10', OTEL_EXPORTER_OTLP_HEADERS: 'x-key=hunter2' },
    async ({ client, server, collector, receiver }) => {
      collector.respond = () => 400;
      await client.send({ url: receiver.url });
      await server.prints(/Spans could not be exported/);
      expect(collector.arrivals[0]).toMatchObject({
        url: '/v1/traces',
        headers: { 'content-type': 'application/x-protobuf', 'x-key': 'hunter2' },
      });
      await client.reaches(await client.send({ url: receiver.url }), 'succeeded');
      expect(server.stdout).not.toContain('hunter2');
      expect(JSON.parse(server.stdout.split('\n')[0]).version).toMatch(/^\d+\.\d+\.\d+/);
    },
  ));
