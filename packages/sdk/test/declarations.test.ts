import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packageRoot } from '@sendwell/store/package-root';

// The package as a user has it, but with neither its server nor any dependency to fall back on.
const dir = mkdtempSync(join(tmpdir(), 'sendwell-user-'));
const inRepository = (path) => join(packageRoot(), path);

beforeAll(() => {
  for (const path of ['package.json', 'dist/sdk']) {
    cpSync(inRepository(path), join(dir, 'node_modules/sendwell', path), { recursive: true });
  }
  symlinkSync(inRepository('node_modules/@types'), join(dir, 'node_modules/@types'));
  cpSync(inRepository('packages/sdk/test/consumer.ts'), join(dir, 'consumer.mts'));
});
afterAll(() => rmSync(dir, { recursive: true }));

const node = (...args) => spawnSync(process.execPath, args, { cwd: dir, encoding: 'utf8' });

test('it loads by itself', () => {
  const { stdout, stderr } = node('-e', `import('sendwell/sdk').then((sdk) => console.log(typeof sdk.Sendwell))`);
  expect(stdout + stderr).toBe('function\n');
});

test("its declarations check a user's program", () => {
  const flags = '--noEmit --strict --module nodenext --lib es2023 --types node --skipLibCheck false'.split(' ');
  const { status, stdout } = node(inRepository('node_modules/typescript/bin/tsc'), ...flags, 'consumer.mts');
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});
