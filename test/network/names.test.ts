import dgram from 'node:dgram';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Resolver } from '@sendwell/deliverer/execute/http/resolver';
import { useDns } from '../support/dns.ts';

const dns = useDns({}, 3);
const dir = mkdtempSync(join(tmpdir(), 'sendwell-names-'));
const files = { hosts: join(dir, 'hosts'), resolvConf: join(dir, 'resolv.conf') };
writeFileSync(files.resolvConf, 'search a.test b.test\noptions ndots:2\n');
afterAll(() => rmSync(dir, { recursive: true }));

const resolve = (name) => new Resolver(files).resolve(name);
const FOUND = ['127.0.0.2'];

test.each(['refused', 'failing'])('after "%s" from two name servers, the third is asked', async (answer) => {
  dns.names['third.test'] = (_type, server) => (server < 2 ? answer : FOUND);
  expect(await resolve('third.test.')).toEqual(FOUND);
});

test('a server that knows that a name does not exist has the last word', async () => {
  dns.names['gone.test'] = (_type, server) => (server === 0 ? 'unknown' : FOUND);
  await expect(resolve('gone.test.')).rejects.toMatchObject({ code: 'ENOTFOUND' });
});

test.each([
  ['refused', 'the name itself', '127.0.0.4'],
  ['timeout', 'the name itself', '127.0.0.4'],
  ['failing', 'the next domain', '127.0.0.3'],
])('after "%s" for a search domain comes %s, as in glibc', async (answer, _next, address) => {
  Object.assign(dns.names, { 'x.y.a.test': answer, 'x.y.b.test': ['127.0.0.3'], 'x.y': ['127.0.0.4'] });
  expect(await resolve('x.y')).toEqual([address]);
});

test('a name that is refused as it stands is still tried under the search domains', async () => {
  Object.assign(dns.names, { 'api.eu.prod': 'refused', 'api.eu.prod.b.test': FOUND });
  expect(await resolve('api.eu.prod')).toEqual(FOUND);
});

test('a name that no server would answer for is not said to be unknown', async () => {
  dns.names['in.doubt.test'] = 'refused';
  await expect(resolve('in.doubt.test')).rejects.toMatchObject({ code: 'EAI_AGAIN' });
});

test('a host with no route for IPv4 waits for a late IPv6 address, such as one that DNS64 makes up', async () => {
  const connect = jest.spyOn(dgram.Socket.prototype, 'connect').mockImplementation(function () {
    process.nextTick(() => this.emit('error', Object.assign(new Error(), { code: 'ENETUNREACH' })));
  });
  dns.names['late.test'] = (type) => (type === 'A' ? FOUND : sleep(400, ['::1']));
  expect(await resolve('late.test.').finally(() => connect.mockRestore())).toEqual([...FOUND, '::1']);
});
