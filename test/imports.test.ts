import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const MAY_IMPORT = {
  'packages/core': [],
  'packages/store': ['core'],
  'packages/queue': ['core'],
  'packages/sdk': ['core'],
  'apps/api': ['core', 'store', 'queue'],
  'apps/deliverer': ['core', 'store', 'queue'],
  'apps/console': ['core', 'store'],
  'apps/cli': ['core', 'store', 'sdk', 'api', 'deliverer'],
};

function importsOf(workspace) {
  const files = readdirSync(join(workspace, 'src'), { recursive: true }).filter((name) => /\.tsx?$/.test(name));
  return files.flatMap((name) =>
    [...readFileSync(join(workspace, 'src', name), 'utf8').matchAll(/(?:from |import\()'([^']+)'/g)].map(
      (match) => match[1],
    ),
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
