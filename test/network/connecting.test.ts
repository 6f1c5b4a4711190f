import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Resolver } from '@sendwell/deliverer/execute/http/resolver';
import { useDns } from '../support/dns.ts';
import { startRawServer } from '../support/raw-server.ts';
import { useSender } from '../support/sender.ts';
import { until } from '../support/until.ts';

const DEAD_NAMES = Array.from({ length: 20 }, (_, index) => `dead${index}.test`);
const dns = useDns({
  ...Object.fromEntries(DEAD_NAMES.map((name) => [name, 'silent'])),
  'healthy.test': ['127.0.0.1'],
  'no-ipv6-answer.test': (type) => (type === 'A' ? ['127.0.0.1'] : 'silent'),
  'both.test': ['127.0.0.1', '::1'],
});
const send = useSender(Object.keys(dns.names));

const OK = 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n';
const onLinux = existsSync('/proc/net/tcp') ? test : test.skip;

/** This host's TCP sockets that lead to the port, from the kernel's table. */
const socketsTo = (port) =>
  ['tcp', 'tcp6']
    .flatMap((table) => readFileSync(`/proc/net/${table}`, 'utf8').trim().split('\n'))
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , remote]) => parseInt(remote.split(':')[1], 16) === port)
    .map(([, , , state, , timer]) => ({ isConnecting: state === '02', hasKeepAlive: timer.startsWith('02:') }));

describe('names', () => {
  test('twenty whose DNS never answers do not hold up another', async () => {
    const server = await startRawServer(() => OK);
    const results = [];
    for (const name of DEAD_NAMES) void send(`http://${name}:${server.port}`).then((result) => results.push(result));
    await until(() => DEAD_NAMES.every((name) => dns.asked.includes(name)));
    for (const name of ['healthy.test', 'no-ipv6-answer.test']) {
      expect(await send(`http://${name}:${server.port}`)).toMatchObject({ response: { status: 200 } });
    }
    expect(results).toEqual([]);
    expect(await send(`http://${DEAD_NAMES[0]}:${server.port}`, { timeoutMs: 50 })).toEqual({
      failure: { type: 'unreachable', message: 'Timed out after 0.05 s, waiting for DNS' },
    });
    server.close();
  });

  test('the hosts file comes first, and search domains apply as resolv.conf says', async () => {
    const dir = mkdtempSync(join(tmpdir(), 'sendwell-names-'));
    const files = { hosts: join(dir, 'hosts'), resolvConf: join(dir, 'resolv.conf') };
    writeFileSync(files.hosts, '# 127.0.0.9 listed.test\r\n\r\n127.0.0.5\tother Listed.test # note\r\n::1 listed.test');
    writeFileSync(files.resolvConf, 'search old.test\nsearch a.test b.test\noptions rotate ndots:2\n');
    Object.assign(dns.names, {
      'listed.test': 'silent',
      'billing.b.test': ['127.0.0.2'],
      'one.dot': ['127.0.0.3'],
      'one.dot.a.test': ['127.0.0.4'],
      'with.two.dots': ['127.0.0.6'],
      'with.two.dots.a.test': ['127.0.0.7'],
    });
    const resolver = new Resolver(files);
    const names = ['listed.test', 'billing', 'one.dot', 'one.dot.', 'with.two.dots'];
    expect(await Promise.all(names.map((name) => resolver.resolve(name)))).toEqual([
      ['127.0.0.5', '::1'],
      ['127.0.0.2'],
      ['127.0.0.4'],
      ['127.0.0.3'],
      ['127.0.0.6'],
    ]);
    await expect(resolver.resolve('unknown')).rejects.toMatchObject({ code: 'ENOTFOUND' });
    rmSync(dir, { recursive: true });
  });
});

describe('connections', () => {
  const children = [];
  afterAll(() => children.forEach((child) => child.kill('SIGKILL')));

  /** A listener that is stopped with its queue full, so the kernel drops new connections until `resume` is called. */
  async function stalledListener(host, port = 0) {
    const program = `const server = require('node:http').createServer((_, res) => res.end());
      server.listen({ host: '${host}', port: ${port}, backlog: 1 }, () => console.log(server.address().port));`;
    const child = spawn(process.execPath, ['-e', program]);
    children.push(child);
    port = Number(await once(child.stdout, 'data'));
    child.kill('SIGSTOP');
    await until(() => /\) T /.test(readFileSync(`/proc/${child.pid}/stat`, 'utf8')));
    const fillers = [1, 2].map(() => net.connect(port, host).on('error', () => {}));
    await Promise.all(fillers.map((socket) => once(socket.unref(), 'connect')));
    return { port, resume: () => child.kill('SIGCONT') };
  }

  const connectingTo = (port) => socketsTo(port).filter((socket) => socket.isConnecting).length;

  onLinux('a slow IPv4 address is reached beside a dead IPv6 one, whose try is then closed', async () => {
    const slow = await stalledListener('127.0.0.1');
    await stalledListener('::1', slow.port);
    const exchange = send(`http://both.test:${slow.port}`);
    await until(() => connectingTo(slow.port) === 2);
    slow.resume();
    expect(await exchange).toMatchObject({ response: { status: 200 } });
    await until(() => connectingTo(slow.port) === 0);
  });

  onLinux('a timeout while connecting leaves no socket behind', async () => {
    const { port } = await stalledListener('127.0.0.1');
    expect(await send(`http://127.0.0.1:${port}`, { timeoutMs: 100 })).toEqual({
      failure: { type: 'unreachable', message: 'Timed out after 0.1 s, trying to connect' },
    });
    await until(() => connectingTo(port) === 0);
  });

  onLinux.each(['http', 'https'])('TCP keep-alive is on during a first %s call', async (scheme) => {
    const server = await startRawServer(() => {});
    const exchange = send(`${scheme}://127.0.0.1:${server.port}`);
    await until(() => socketsTo(server.port).some((socket) => socket.hasKeepAlive));
    server.close();
    await exchange;
  });

  test.each([
    [202, true],
    [413, false],
  ])('after an early %i, whether the rest of the request is sent is %s', async (status, isSent) => {
    // It is larger than the kernel's buffers, so most of it is still ours when the response comes.
    const body = Buffer.alloc(32 << 20);
    let received = 0;
    const server = net.createServer((socket) => {
      socket.on('error', () => {}).on('data', (chunk) => (received += chunk.length));
      socket.once('data', () => {
        socket.pause().write(`HTTP/1.1 ${status} Early\r\nContent-Length: 0\r\n\r\n`);
        if (isSent) setTimeout(() => socket.resume(), 100);
      });
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const connected = once(server, 'connection');
    const exchange = await send(`http://127.0.0.1:${server.address().port}`, { method: 'POST', body });
    expect(exchange).toMatchObject({ response: { status, cut: undefined } });
    const [socket] = await connected;
    socket.resume();
    await until(() => (isSent ? received > body.length : socket.destroyed && received < body.length));
    socket.destroy();
    server.close();
  });

  test('a sound response leaves its connection for the next request, even if its head came in pieces', async () => {
    const server = await startRawServer((socket) => {
      socket.write('HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-');
      void sleep(5).then(() => socket.write('Encoding: chunked\r\n\r\n1\r\n\0\r\n0\r\n\r\n'));
    });
    for (let sent = 0; sent < 3; sent++) await send(server.url);
    expect([server.heads.length, server.sockets.length]).toEqual([3, 1]);
    server.close();
  });
});
