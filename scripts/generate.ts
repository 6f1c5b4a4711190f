import { execFileSync } from 'node:child_process';
import { whenChanged } from './when-changed.ts';

await whenChanged(['prisma', 'package-lock.json'], 'packages/store/src/generated', () =>
  execFileSync('node_modules/.bin/prisma', ['generate', '--schema', 'prisma', '--no-hints'], {
    stdio: ['ignore', 'ignore', 'inherit'],
    // Prisma downloads a schema engine that `generate` never runs, unless it is told of an executable to use instead.
    env: { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: '1' },
  }),
);

const SDK_TYPES = 'packages/sdk/src/generated';

// The routes import the Prisma client, so they can be loaded only now.
await whenChanged(
  [
    'apps/api',
    ...['core', 'store', 'http', 'endpoints'].map((name) => `packages/${name}`),
    'scripts/sdk-types.ts',
    'package-lock.json',
  ],
  SDK_TYPES,
  async () => (await import('./sdk-types.ts')).generateSdkTypes(SDK_TYPES),
);
