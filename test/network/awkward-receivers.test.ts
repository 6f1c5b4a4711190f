import { once } from 'node:events';
import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { latch } from '../support/receiver.ts';
import { startSystem } from '../support/system.ts';
import { startTlsServer } from '../support/tls.ts';
import { until } from '../support/until.ts';

let system;
beforeAll(async () => (system = await startSystem()));
afterAll(() => system.close());
afterEach(() => expect(system.logs.filter((line) => line.level === 'error')).toEqual([]));

const ONE_ATTEMPT = { max_attempts: 1 };

describe('responses', () => {
  function endless(_, res) {
    const chunk = Buffer.alloc(1 << 16);
    const write = (error?) => !error && !res.destroyed && res.write(chunk, write);
    write();
  }

  test.concurrent.each([
    ['bytes 00 FF', () => ({ status: 200, body: Buffer.from([0, 255]) }), null],
    ['false gzip', () => ({ status: 200, headers: { 'Content-Encoding': 'gzip' }, body: 'plain' }), null],
    ['no end', endless, 'size_limit'],
    ['100 MB', () => ({ status: 200, body: Buffer.alloc(100_000_000) }), 'size_limit'],
    ['a body that stalls', (_, res) => void res.write('a'), 'timeout'],
    [
      'a body that is cut',
      (_, res) => void res.writeHead(200, { 'Content-Length': 99 }).write('a', () => res.destroy()),
      'connection_lost',
    ],
  ])('a 200 with %s succeeds, is sent once and leaves no busy socket', async (_, respond, response_cut) => {
    let closed = false;
    const receiver = await system.receiver((arrival, res) =>
      respond(
        arrival,
        res.on('close', () => (closed = true)),
      ),
    );
    const id = await system.send({ url: receiver.url, timeout_seconds: response_cut === 'timeout' ? 2 : 20 });
    expect((await system.reaches(id, 'succeeded')).attempts).toMatchObject([{ response_cut }]);
    expect(receiver.arrivals).toHaveLength(1);
    await until(() => closed);
  });

  test('a failed response is kept as 1 KB of storable text', async () => {
    const receiver = await system.receiver(() => ({
      status: 400,
      body: Buffer.alloc(50_000, Buffer.from([0, 255, 65])),
    }));
    const [{ response_excerpt }] = (await system.reaches(await system.send({ url: receiver.url }), 'failed')).attempts;
    expect(response_excerpt).toMatch(/^(\uFFFD\uFFFDA){100,}/);
    expect(Buffer.byteLength(response_excerpt)).toBeLessThanOrEqual(1024);
  });

  test('a redirect fails, and the second server gets nothing', async () => {
    const second = await system.receiver();
    const first = await system.receiver(() => ({ status: 302, headers: { Location: second.url } }));
    expect(await system.reaches(await system.send({ url: first.url }), 'failed')).toMatchObject({
      response_status: 302,
      attempt_count: 1,
    });
    expect(second.arrivals).toEqual([]);
  });

  test('a PUT that gets 500 with one attempt arrives once', async () => {
    const receiver = await system.receiver(() => 500);
    await system.reaches(await system.send({ url: receiver.url, method: 'PUT', ...ONE_ATTEMPT }), 'failed');
    expect(receiver.arrivals).toHaveLength(1);
  });

  test.each([
    ['99999999999999999999', { retry_after_status: 'capped', selected_delay_ms: 86_400_000 }],
    ['-5', { retry_after_status: 'invalid', retry_after_delay_ms: null }],
    [new Date(Date.now() + 3_600_000).toUTCString(), { retry_after_status: 'valid', delay_source: 'retry_after' }],
    ['é'.repeat(500), { retry_after_status: 'invalid', retry_after_truncated: true, retry_after_escaped: true }],
  ])('Retry-After case %#', async (value, retry) => {
    const receiver = await system.receiver(() => ({ status: 429, headers: { 'Retry-After': value } }));
    const detail = await system.reaches(await system.send({ url: receiver.url }), 'scheduled');
    expect(detail.attempts[0].retry).toMatchObject({ reason: 'http_429', ...retry });
    await system.post(`/v1/requests/${detail.id}/cancel`).expect(200);
  });

  test('a connection that the peer closes as it is reused spends no attempt', async () => {
    const served = new WeakSet();
    const receiver = await system.receiver((_, { socket }) => {
      if (served.has(socket)) return void socket.resetAndDestroy();
      served.add(socket);
      return 200;
    });
    for (let sent = 0; sent < 4; sent++)
      await system.reaches(await system.send({ url: receiver.url, ...ONE_ATTEMPT }), 'succeeded');
    expect(receiver.arrivals.length).toBeGreaterThan(4);
  });

  test('sends at the pace at which a receiver closes idle connections all succeed', async () => {
    const receiver = await system.receiver();
    receiver.server.on('connection', (socket) => socket.setTimeout(50, () => socket.destroy())).keepAliveTimeout = 0;
    const ids = [];
    for (let gap = 40; gap < 60; gap++) {
      ids.push(await system.send({ url: receiver.url, ...ONE_ATTEMPT }));
      await sleep(gap);
    }
    for (const id of ids) await system.reaches(id, 'succeeded');
  });
});

describe('hostile receivers', () => {
  test.concurrent.each([
    ['hangs', () => {}, /Timed out after 1 s, waiting for a response/],
    [
      'trickles its headers',
      (socket) =>
        socket.write('HTTP/1.1 200 OK\r\nX: ') &&
        socket.on(
          'close',
          clearInterval.bind(
            null,
            setInterval(() => socket.write('a'), 50),
          ),
        ),
      /Timed out/,
    ],
    ['resets', (socket) => socket.resetAndDestroy(), /closed before a response \(ECONNRESET\)/],
    ['sends garbage', (socket) => socket.write(Buffer.alloc(5000, 0xfe)), /not valid HTTP/],
    [
      'sends endless headers',
      (socket) => socket.write(`HTTP/1.1 200 OK\r\nX: ${'a'.repeat(100_000)}`),
      /HPE_HEADER_OVERFLOW/,
    ],
    [
      'switches protocol',
      (socket) => socket.write('HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n'),
      /HTTP 101/,
    ],
  ])('one that %s gives a short record and is hung up on', async (_, behave, message) => {
    const closed = latch();
    const server = net.createServer((socket) =>
      socket
        .on('error', () => {})
        .on('close', closed.open)
        .once('data', () => behave(socket)),
    );
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    const id = await system.send({
      url: `http://127.0.0.1:${server.address().port}`,
      timeout_seconds: 1,
      ...ONE_ATTEMPT,
    });
    const [attempt] = (await system.reaches(id, 'failed')).attempts;
    expect(attempt.error_message).toMatch(message);
    expect(attempt.error_message.length).toBeLessThan(400);
    await closed;
    server.close();
  });

  test('a bad certificate is a network error, and nothing is sent', async () => {
    const server = await startTlsServer();
    const detail = await system.reaches(
      await system.send({ url: server.url, max_attempts: 2, backoff: { initial_ms: 1 } }),
      'failed',
    );
    expect(detail.attempts[0]).toMatchObject({
      error_message: expect.stringMatching(/self-signed certificate/),
      retry: { reason: 'network_error' },
    });
    expect(server.requests()).toBe(0);
    server.close();
  });
});
