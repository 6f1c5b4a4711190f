import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { describeFailure } from '@sendwell/deliverer/execute/http/failures';
import { slotsWithinFileLimit } from '@sendwell/deliverer/execute/http/file-limit';
import { packageRoot } from '@sendwell/runtime/package-root';
import { spawnSendwell } from '../support/binary.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

test('slots are lowered to fit the limit on open files, with a warning', () => {
  const warnings = [];
  const log = { warn: (fields) => warnings.push(fields) };
  expect([Infinity, 5100, 1024, 64].map((limit) => slotsWithinFileLimit(2500, log, limit))).toEqual([
    2500, 2500, 462, 1,
  ]);
  expect(warnings).toMatchObject([{ limit: 1024, needed: 5100 }, { limit: 64 }]);
});

test.each([
  [{ code: 'EADDRNOTAVAIL', address: '127.0.0.1' }, false, 'local'],
  [{ code: 'EADDRNOTAVAIL', address: '::1' }, false, 'unreachable'],
  [{ code: 'ENOBUFS' }, false, 'local'],
  [{ code: 'ENOBUFS' }, true, 'broken'],
])('%j with connected=%s is %s', (fields, connected, type) => {
  expect(describeFailure({ message: '', ...fields }, connected).type).toBe(type);
});

const onLinux = process.platform === 'linux' ? test : test.skip;

onLinux('a look-up that finds no free descriptor says so, even if some are free again a moment later', () => {
  // The only name server is a closed port on loopback.
  const program = `
    const [dns, fs] = [require('node:dns'), require('node:fs')];
    const { Resolver: Channel } = dns.promises;
    dns.promises.Resolver = function (options) {
      const channel = new Channel(options);
      channel.setServers(['127.0.0.1:1']);
      return channel;
    };
    const resolver = new Resolver();
    const codeOf = (name) => resolver.resolve(name).catch((error) => error.code);
    codeOf('first.test.').then(async (before) => {
      const held = [];
      try { for (;;) held.push(fs.openSync('/dev/null')); } catch {}
      setImmediate(() => held.forEach((each) => fs.closeSync(each)));
      const during = await codeOf('second.test.');
      setImmediate(async () => console.log(before, during, await codeOf('second.test.')));
    });`;
  const contents = `import { Resolver } from '@sendwell/deliverer/execute/http/resolver'; ${program}`;
  const bundling = { input: contents, cwd: packageRoot() };
  const bundle = execFileSync('node_modules/.bin/esbuild', ['--bundle', '--platform=node'], bundling);
  const output = execFileSync('prlimit', ['--nofile=64', process.execPath], { input: bundle, encoding: 'utf8' });
  expect(output).toBe('EAI_AGAIN EMFILE EAI_AGAIN\n');
});

onLinux('a deliverer that runs out of file descriptors spends no attempt and blames no host', async () => {
  const system = await startSystem({ deliverers: 0 });
  const deliverer = spawnSendwell(['deliverer'], system.env);
  try {
    await deliverer.prints(/The deliverer is ready/);
    const receiver = await system.receiver(() => ({ status: 200, headers: { Connection: 'close' } }));
    const requests = Array.from({ length: 30 }, () => ({ url: receiver.url, max_attempts: 1 }));
    const sendAll = async () => (await system.post('/v1/requests/batch', { requests }).expect(201)).body.data.items;
    // These make the deliverer open its connections to Postgres.
    for (const { id } of await sendAll()) await system.reaches(id, 'succeeded');

    const { pid } = deliverer.child;
    const limitFiles = (count) => execFileSync('prlimit', [`--pid=${pid}`, `--nofile=${count}:`]);
    const plenty = readdirSync(`/proc/${pid}/fd`).length + 200;
    limitFiles(3);
    const items = await sendAll();
    await until(() => /run out of file descriptors/.test(deliverer.stdout + deliverer.stderr));
    limitFiles(plenty);

    for (const { id } of items) expect((await system.reaches(id, 'succeeded')).attempts).toHaveLength(1);
    expect(receiver.arrivals).toHaveLength(60);
    expect(JSON.stringify((await system.get('/v1/destinations').expect(200)).body)).not.toMatch(/EMFILE/);
  } finally {
    await deliverer.stop('SIGKILL');
    await system.close();
  }
});
