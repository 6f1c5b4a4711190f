/** @jest-config-loader esbuild-register */
import type { Config } from 'jest';
import { findOnPath } from './bench/programs.ts';

/** Tests that need a program beyond Node. Without it they are left out, with a notice, unless all are required. */
const NEEDS = {
  'test/product/docs': ['curl', 'jq'],
  'test/product/python': ['python3'],
  'test/network/curl-differential': ['curl'],
  'test/monitoring/alert-rules': ['promtool'],
  'test/hosting/guide-role': ['pg_dump', 'pg_restore'],
  'test/hosting/nginx': ['nginx'],
  'test/hosting/pgbouncer': ['pgbouncer'],
  'test/hosting/systemd': ['systemd-analyze'],
};

/** The long runs, which `npm run test:long` takes and `npm test` leaves out. */
const LONG = [
  // Faults and loads
  'test/(faults/|schedules/faults|flow/(dispatch|fairness|queue-limits)|jobs/(keys|chains)|product/fuzz)',
  // Installing and upgrading
  'test/(hosting/|storage/upgrade-)',
  // The command and the manual, which start a process for each step
  'test/(clients/(cli|relay)|product/(docs|python)|generated-client)',
].join('|');

// Debian puts nginx and pgbouncer here, and leaves it off an ordinary user's PATH.
process.env.PATH += ':/usr/sbin';

const leftOut = Object.entries(NEEDS).flatMap(([tests, programs]) => {
  const missing = programs.filter((program) => !findOnPath(program));
  if (missing.length === 0 || process.env.REQUIRE_ALL_TESTS) return [];
  console.warn(`Not running ${tests}: install ${missing.join(' and ')} to include them.`);
  return [tests];
});

const config: Config = {
  testMatch: ['**/test/**/*.test.ts'],
  testPathIgnorePatterns: ['/node_modules/', ...leftOut, process.env.LONG_TESTS ? `^(?!.*(${LONG}))` : LONG],
  modulePathIgnorePatterns: ['<rootDir>/dist/'],
  extensionsToTreatAsEsm: ['.ts', '.tsx'],
  transform: {
    '\\.tsx?$': [
      '@swc/jest',
      {
        jsc: {
          target: 'es2023',
          experimental: { keepImportAttributes: true },
          transform: { react: { runtime: 'automatic', importSource: 'preact' } },
        },
      },
    ],
  },
  testEnvironment: '<rootDir>/test/support/environment.ts',
  testRunner: '<rootDir>/test/support/runner.mjs',
  // Node's own streams need the real one.
  fakeTimers: { doNotFake: ['nextTick'] },
  testSequencer: '<rootDir>/test/support/sequencer.mjs',
  globalSetup: '<rootDir>/test/support/global-setup.ts',
  globalTeardown: '<rootDir>/test/support/global-teardown.ts',
  // Many tests wait for timeouts, so it takes more workers than cores to keep two busy.
  maxWorkers: 4,
  // Node never frees the modules of a finished file, nor what they hold.
  workerIdleMemoryLimit: '1200MB',
  // On a busy machine, a worker of that size takes more than the default half second to be torn down.
  workerGracefulExitTimeout: 5000,
  // This only ends a test that hangs. On a busy machine, a sound one may take many times as long as usual.
  testTimeout: 180_000,
};

export default config;
