import { setTimeout as sleep } from 'node:timers/promises';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { jobsProject } from '../support/jobs.ts';
import { startRawServer } from '../support/raw-server.ts';
import { startSystem } from '../support/system.ts';

let system;
const servers = [];
beforeAll(async () => (system = await startSystem()));
afterAll(async () => {
  await system.close();
  for (const server of servers) server.close();
  expect(system.logs.filter((line) => line.level === 'error')).toEqual([]);
});

async function rawServer(respond) {
  const server = await startRawServer(respond);
  servers.push(server);
  return server;
}

const attemptsOf = async (request, status) => (await system.reaches(await system.send(request), status)).attempts;
const OK = 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n';

describe('a handler that answers 200 and goes on working', () => {
  test.concurrent.each([
    ['streams for 2.5 s', '.', 2500],
    ['writes over 64 KB', '.'.repeat(200_000), 200],
  ])('and %s is left to finish, and holds its key', async (name, progress, workMs) => {
    const events = [];
    const receiver = await system.receiver(async ({ index }, res) => {
      events.push('start');
      res.write(progress);
      await sleep(index === 0 ? workMs : 50);
      events.push(res.destroyed ? 'cancelled' : 'end');
      res.end();
    });
    const all = await Promise.all(
      [1, 2, 3].map(() => attemptsOf({ url: receiver.url, concurrency_key: name }, 'succeeded')),
    );
    expect(events).toEqual(['start', 'end', 'start', 'end', 'start', 'end']);
    expect(all.flat().map((attempt) => attempt.response_cut)).toEqual([null, null, null]);
  });
});

describe('imperfect responses', () => {
  test.concurrent.each([
    ['20 KB of headers', `HTTP/1.1 200 OK\r\nX: ${'a'.repeat(20_000)}\r\nContent-Length: 0\r\n\r\n`],
    ['a control byte in a cookie', 'HTTP/1.1 200 OK\r\nSet-Cookie: a=\x01\r\nContent-Length: 0\r\n\r\n'],
    [
      'length and chunks',
      'HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n',
    ],
    ['bare LF', 'HTTP/1.1 200 OK\nContent-Length: 0\n\n'],
    ['two lengths', 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\nContent-Length: 0\r\n\r\n'],
    ['a second response after it', `${OK}HTTP/1.1 500 Oops\r\nContent-Length: 0\r\n\r\n`],
  ])('a 200 with %s succeeds once, and its connection is not reused', async (_, text) => {
    const server = await rawServer(() => text);
    for (const sent of [1, 2]) {
      expect(await attemptsOf({ url: server.url }, 'succeeded')).toMatchObject([{ response_status_code: 200 }]);
      expect([server.heads.length, server.sockets.length]).toEqual([sent, sent]);
    }
  });

  test.concurrent.each([
    ['works for a while', (socket) => setTimeout(() => socket.resetAndDestroy(), 1200)],
    ['begins to answer', (socket) => socket.end('HTTP/1.1 100 Continue\r\n\r\n')],
  ])('a receiver that %s and then drops a reused connection costs an attempt', async (_, drop) => {
    const server = await rawServer((socket, head) => (head.includes('/drop') ? void drop(socket) : OK));
    await attemptsOf({ url: server.url }, 'succeeded');
    const attempts = await attemptsOf({ url: `${server.url}/drop`, max_attempts: 1 }, 'failed');
    expect(attempts).toMatchObject([{ error_message: expect.stringContaining('ECONNRESET') }]);
    expect([server.heads.length, server.sockets.length]).toEqual([2, 1]);
  });
});

describe('Retry-After', () => {
  test.concurrent.each([
    [429, '120.0', 'http_429', 120_000],
    [403, '60', 'http_403', 60_000],
    [413, '60', 'http_other', 60_000],
  ])('%i with %s is retried after that time', async (status, value, reason, selected_delay_ms) => {
    const receiver = await system.receiver(() => ({ status, headers: { 'Retry-After': value } }));
    const attempts = await attemptsOf({ url: receiver.url }, 'scheduled');
    expect(attempts).toMatchObject([{ retry: { reason, selected_delay_ms, delay_source: 'retry_after' } }]);
  });

  test.concurrent.each([
    [403, {}],
    [403, { 'Retry-After': 'never' }],
    [400, { 'Retry-After': '60' }],
  ])('%i with %j stays final', async (status, headers) => {
    const receiver = await system.receiver(() => ({ status, headers }));
    expect(await attemptsOf({ url: receiver.url }, 'failed')).toMatchObject([{ retry: null }]);
  });

  test.concurrent('a job is retried after a 403 that has one', async () => {
    const limited = { status: 403, headers: { 'Retry-After': '0.1' } };
    const project = await jobsProject(system, ({ index }) => (index === 0 ? limited : 200));
    await project.reaches(await project.enqueue(), 'succeeded');
    expect(project.receiver.arrivals).toHaveLength(2);
  });
});

describe('the record of a failure', () => {
  test.concurrent.each([
    ['https://new.example/hook?a=1', 'https://new.example/hook?a=1'],
    ['/v2/hook', 'ORIGIN/v2/hook'],
    [
      'https://me:pw@sso.example/?access_token=abc&to=s3cr3t',
      'https://sso.example/?access_token=[REDACTED]&to=[REDACTED]',
    ],
  ])('shows where a 308 to %s leads', async (Location, shown) => {
    const receiver = await system.receiver(() => ({ status: 308, headers: { Location } }));
    const attempts = await attemptsOf({ url: receiver.url, headers: { Authorization: 'Bearer s3cr3t' } }, 'failed');
    expect(attempts).toMatchObject([{ location: shown.replace('ORIGIN', receiver.url) }]);
  });

  const long = Array.from({ length: 30_000 }, (_, index) => index * index).join();
  test.concurrent.each([
    ['gzip', gzipSync('bad token s3cr3t'), 'bad token [REDACTED]'],
    ['deflate', deflateSync('bad input'), 'bad input'],
    ['br', brotliCompressSync('bad input'), 'bad input'],
    ['gzip', gzipSync(long), long.slice(0, 1024)],
    ['gzip', gzipSync(Buffer.alloc(20_000_000, 'a')), 'a'.repeat(1024)],
    ['gzip', 'not compressed after all', 'not compressed after all'],
  ])('has a readable excerpt of a compressed 400, case %#', async (encoding, body, response_excerpt) => {
    const receiver = await system.receiver(() => ({ status: 400, headers: { 'Content-Encoding': encoding }, body }));
    const attempts = await attemptsOf({ url: receiver.url, headers: { 'X-Token': 's3cr3t' } }, 'failed');
    expect(attempts).toMatchObject([{ response_excerpt }]);
  });

  test.concurrent('hides each kind of echo of a UTF-8 header', async () => {
    const body = 'geheim-会議 geheim-%E4%BC%9A%E8%AD%B0 geheim-\\u4f1a\\u8b70.';
    const receiver = await system.receiver(() => ({ status: 400, body }));
    const attempts = await attemptsOf({ url: receiver.url, headers: { 'X-Token': 'geheim-会議' } }, 'failed');
    expect(attempts).toMatchObject([{ response_excerpt: '[REDACTED] [REDACTED] [REDACTED].' }]);
  });
});
