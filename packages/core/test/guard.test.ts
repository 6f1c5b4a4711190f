import { DestinationGuard } from '@sendwell/core/guard';

const closed = new DestinationGuard([]);

const PRIVATE = `
  10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 0.0.0.0 224.0.0.1 255.255.255.255 198.18.0.1
  :: ::1 ::127.0.0.1 ::8.8.8.8 ::ffff:10.0.0.1 fe80::1 fd00::1 64:ff9b::a00:1 2002:a00:1:: 2001::1 ff02::1 fec0::1`;

test.each(PRIVATE.trim().split(/\s+/))('%s is refused, as a literal and as the address of a name', (ip) => {
  expect(closed.checkAddress('https:', 'example.com', ip)).toMatch(/not a public address/);
  expect(closed.checkUrl(`https://${ip.includes(':') ? `[${ip}]` : ip}/`)).toMatch(/not a public address/);
});

test.each(['93.184.215.14', '2606:2800:21f::1', '::ffff:93.184.215.14'])('%s is allowed over HTTPS only', (ip) => {
  expect(closed.checkAddress('https:', 'example.com', ip)).toBeUndefined();
  expect(closed.checkAddress('http:', 'example.com', ip)).toMatch(/HTTPS/);
});

test.each([
  ['64:ff9b::5db8:d70e', true],
  ['64:ff9b::93.184.215.14', true],
  ['64:ff9b::7f00:1', false],
  ['64:ff9b::a9fe:a9fe', false],
  ['64:ff9b::', false],
  ['64:ff9b::1:5db8:d70e', false],
  // Under the prefix for local use, a translator may read the address from any of four places.
  ['64:ff9b:1::5db8:d70e', false],
  ['64:ff9b:1:a00:0:100:5db8:d70e', false],
])('behind NAT64, whether %s is allowed is %s', (ip, isAllowed) => {
  expect(closed.checkAddress('https:', 'example.com', ip) === undefined).toBe(isAllowed);
  expect(closed.checkUrl(`https://[${ip}]/`) instanceof URL).toBe(isAllowed);
});

test('behind NAT64, a listed range counts in either spelling', () => {
  const guard = new DestinationGuard(['10.1.0.0/16', '64:ff9b::a02:0/112']);
  const isAllowed = (ip) => !guard.checkAddress('https:', 'example.com', `64:ff9b::${ip}`);
  expect(['10.1.0.1', '10.2.0.1', '10.3.0.1'].map(isAllowed)).toEqual([true, true, false]);
});

test('the list opens its names and ranges, and nothing else', () => {
  const guard = new DestinationGuard(['10.1.0.0/16', 'Billing.Internal', '192.168.0.9']);
  for (const url of ['http://10.1.2.3/', 'http://billing.internal.:81/', 'http://192.168.0.9'])
    expect(guard.checkUrl(url)).toBeInstanceOf(URL);
  for (const url of ['http://10.2.0.1/', 'http://x.billing.internal/', 'file:///etc/passwd', 'https://a.com/\nb'])
    expect(typeof guard.checkUrl(url)).toBe('string');
  expect(guard.checkAddress('http:', 'billing.internal', '172.16.0.1')).toBeUndefined();
  expect(guard.checkAddress('https:', 'other.internal', '172.16.0.1')).toBeDefined();
  for (const entry of ['10.0.0.0/33', '10.0.0', 'http://a', '*'])
    expect(() => new DestinationGuard([entry])).toThrow(entry);
});
