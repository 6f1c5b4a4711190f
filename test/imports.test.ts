import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const MAY_IMPORT = {
  'packages/core': [],
  'packages/runtime': [],
  'packages/store': ['core', 'runtime'],
  'packages/queue': ['core', 'runtime'],
  'packages/sdk': ['core'],
  'packages/qstash': ['core', 'runtime', 'store', 'api', 'deliverer'],
  'apps/api': ['core', 'runtime', 'store', 'queue'],
  'apps/deliverer': ['core', 'runtime', 'store', 'queue'],
  'apps/console': ['core', 'store'],
  'apps/cli': ['core', 'runtime', 'store', 'sdk', 'api', 'deliverer'],
};

/** Only these may import packages/qstash, so that the rest of the product can be read without it. */
const COMPOSITION_ROOTS = ['apps/api/src/start.ts', 'apps/deliverer/src/start.ts'];

const sourcesOf = (workspace, folder = 'src') =>
  readdirSync(join(workspace, folder), { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => join(workspace, folder, name));

function importsOf(workspace, folder = 'src') {
  return sourcesOf(workspace, folder).flatMap((name) =>
    [...readFileSync(name, 'utf8').matchAll(/(?:from |import\()'([^']+)'/g)]
      .map((match) => match[1])
      .filter((used) => !(COMPOSITION_ROOTS.includes(name) && used.startsWith('@sendwell/qstash/'))),
  );
}

test.each(Object.entries(MAY_IMPORT))('%s imports no workspace but %j', (workspace, allowed) => {
  const used = importsOf(workspace).flatMap((name) => /^@sendwell\/(\w+)/.exec(name)?.[1] ?? []);
  expect([...new Set(used)].filter((name) => !allowed.includes(name))).toEqual([]);
});

test('core imports nothing that does I/O', () => {
  expect(
    importsOf('packages/core').filter((name) =>
      /^(node:(fs|http|dns|child_process|timers|process|perf_hooks|os|worker_threads)|pg|ioredis|got|bullmq)/.test(
        name,
      ),
    ),
  ).toEqual([]);
});

test('core uses no timer, clock or process', () => {
  const impure =
    /\b(set(Timeout|Interval|Immediate)\(|(performance|process)\.\w|Date\.now\b|(Date|moment|moment\.utc)\(\)|AbortSignal\.timeout)/;
  expect(sourcesOf('packages/core').filter((name) => impure.test(readFileSync(name, 'utf8')))).toEqual([]);
});

test('packages/qstash imports no composition root, which would make a cycle', () => {
  expect(importsOf('packages/qstash').filter((name) => /^@sendwell\/\w+\/start$/.test(name))).toEqual([]);
});

test("QStash's protocol rules import no workspace but core", () => {
  expect(
    importsOf('packages/qstash', 'src/protocol').filter((name) => /^(@sendwell\/(?!core)|\.\.)/.test(name)),
  ).toEqual([]);
});
