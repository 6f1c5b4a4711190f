import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packageRoot } from '@sendwell/runtime/package-root';

// Both packages as a user has them, but with neither the server nor any dependency to fall back on.
const dir = mkdtempSync(join(tmpdir(), 'sendwell-user-'));
const installed = join(dir, 'node_modules/@sendwell/sdk');
const inRepository = (path) => join(packageRoot(), path);

const run = (program, ...args) =>
  promisify(execFile)(program, args, { cwd: dir }).catch((error) => {
    throw new Error(error.stdout + error.stderr);
  });
const node = (...args) => run(process.execPath, ...args);

beforeAll(async () => {
  const { stdout: tarball } = await run('npm', 'pack', '--ignore-scripts', '--silent', inRepository('packages/sdk'));
  mkdirSync(installed, { recursive: true });
  await run('tar', '-xzf', tarball.trim(), '-C', installed, '--strip-components=1');
  for (const path of ['package.json', 'dist/sdk']) {
    cpSync(inRepository(path), join(dir, 'node_modules/sendwell', path), { recursive: true });
  }
  symlinkSync(inRepository('node_modules/@types'), join(dir, 'node_modules/@types'));
  writeFileSync(join(dir, 'package.json'), '{}');
});
afterAll(() => rmSync(dir, { recursive: true }));

test('it has no dependencies, and the version of the server', () => {
  const [sdk, server] = [installed, packageRoot()].map((path) => JSON.parse(readFileSync(join(path, 'package.json'))));
  expect([sdk.dependencies, sdk.version]).toEqual([undefined, server.version]);
});

test.concurrent.each(['@sendwell/sdk', 'sendwell/sdk'])('%s loads with import and require', async (name) => {
  const program = `import('${name}').then((sdk) => console.log(typeof sdk.Sendwell, typeof require('${name}').Sendwell))`;
  expect(await node('--no-experimental-require-module', '-e', program)).toEqual({
    stdout: 'function function\n',
    stderr: '',
  });
});

test.concurrent('it works under Jest with no configuration', async () => {
  writeFileSync(
    join(dir, 'user.test.js'),
    `const { signDelivery, signJob, verifyDelivery, verifyJob } = require('@sendwell/sdk');
    const secrets = 'whsec_' + 'A'.repeat(32);
    test('verifies', async () => {
      expect((await verifyDelivery(signDelivery({ secrets, body: [1] }), { secrets })).json()).toEqual([1]);
      const job = signJob({ secrets, operationId: 'parse', userId: 'u1', url: '/files/1' });
      expect((await verifyJob(job, { secrets })).userId).toBe('u1');
    });`,
  );
  const { stderr } = await node(inRepository('node_modules/jest/bin/jest.js'));
  expect(stderr).toContain('1 passed');
});

test.concurrent("its declarations check a user's program, as an ES module and as CommonJS", async () => {
  const programs = ['consumer.mts', 'consumer.cts'];
  for (const name of programs) cpSync(inRepository('packages/sdk/test/consumer.ts'), join(dir, name));
  const flags = '--noEmit --strict --module node16 --lib es2023 --types node --skipLibCheck false'.split(' ');
  const { stdout } = await node(inRepository('node_modules/typescript/bin/tsc'), ...flags, ...programs);
  expect(stdout).toBe('');
});
