import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const MAY_IMPORT = {
  'packages/core': [],
  'packages/store': ['core'],
  'packages/queue': ['core'],
  'packages/sdk': ['core'],
  'packages/qstash': ['core', 'store', 'api', 'deliverer'],
  'apps/api': ['core', 'store', 'queue'],
  'apps/deliverer': ['core', 'store', 'queue'],
  'apps/console': ['core', 'store'],
  'apps/cli': ['core', 'store', 'sdk', 'api', 'deliverer'],
};

/** Only these may import packages/qstash, so that the rest of the product can be read without it. */
const COMPOSITION_ROOTS = ['apps/api/src/start.ts', 'apps/deliverer/src/start.ts'];

function importsOf(workspace, folder = 'src') {
  const files = readdirSync(join(workspace, folder), { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => join(workspace, folder, name));
  return files.flatMap((name) =>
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
    importsOf('packages/core').filter((name) => /^(node:(fs|http|dns|child_process)|pg|ioredis|got|bullmq)/.test(name)),
  ).toEqual([]);
});

test('packages/qstash imports no composition root, which would make a cycle', () => {
  expect(importsOf('packages/qstash').filter((name) => /^@sendwell\/\w+\/start$/.test(name))).toEqual([]);
});

test("QStash's protocol rules import no workspace but core", () => {
  expect(
    importsOf('packages/qstash', 'src/protocol').filter((name) => /^(@sendwell\/(?!core)|\.\.)/.test(name)),
  ).toEqual([]);
});
