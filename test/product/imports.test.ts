import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

const BASE = ['core', 'runtime', 'store', 'queue'];
const ADD_ONS = ['endpoints', 'qstash'];

const MAY_IMPORT = {
  'packages/core': [],
  'packages/runtime': [],
  'packages/store': ['core', 'runtime'],
  'packages/queue': ['core', 'runtime'],
  'packages/sdk': ['core'],
  'packages/http': BASE,
  'packages/endpoints': [...BASE, 'http'],
  'packages/qstash': [...BASE, 'http'],
  'apps/api': [...BASE, 'http'],
  'apps/deliverer': [...BASE, 'http'],
  'apps/console': ['core', 'store', ...ADD_ONS],
  'apps/cli': ['core', 'runtime', 'store', 'sdk', 'http', 'api', 'deliverer', 'endpoints'],
};

/** From the lowest up. A folder of the store imports only those before it. */
const STORE_LAYERS =
  'generated db engine encryption deliveries erasure projects lists bulk queues jobs overview alerts schedules retention open.ts'.split(
    ' ',
  );

/** Only these import an add-on, and only its one object, so that the rest of the product can be read without it. */
const COMPOSITION_ROOTS = ['apps/api/src/start.ts', 'apps/deliverer/src/start.ts'];
const isAddOn = (name) => ADD_ONS.some((addOn) => name === `@sendwell/${addOn}/add-on`);

const sourcesOf = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => /\.tsx?$/.test(name) && !name.startsWith('generated'))
    .map((name) => join(folder, name));

const importsIn = (file) =>
  [...readFileSync(file, 'utf8').matchAll(/(?:from |import\()'([^']+)'/g)]
    .map((match) => match[1])
    .filter((name) => !(COMPOSITION_ROOTS.includes(file) && isAddOn(name)));

/** Each import under the folder that `isWrong` finds fault with, as "file imports name". */
const wrongImports = (folder, isWrong) =>
  sourcesOf(folder).flatMap((file) =>
    importsIn(file).flatMap((name) => (isWrong(name, file) ? `${file} imports ${name}` : [])),
  );

const targetOf = (name, file, root) => relative(root, join(dirname(file), name));

test('every workspace has a rule', () => {
  const workspaces = ['apps', 'packages'].flatMap((kind) => readdirSync(kind).map((name) => `${kind}/${name}`));
  expect(workspaces.sort()).toEqual(Object.keys(MAY_IMPORT).sort());
});

test.each(Object.entries(MAY_IMPORT))('%s imports no workspace but %j', (workspace, allowed) => {
  const isWrong = (name, file) =>
    name.startsWith('.')
      ? /^\.\..*\/src\//.test(targetOf(name, file, workspace))
      : name.startsWith('@sendwell/') && !allowed.includes(name.split('/')[1]);
  expect(wrongImports(`${workspace}/src`, isWrong)).toEqual([]);
});

test("no import between the store's folders runs upward", () => {
  const root = 'packages/store/src';
  expect(readdirSync(root).sort()).toEqual(STORE_LAYERS.toSorted());
  const layerOf = (path) => STORE_LAYERS.indexOf(path.split('/')[0]);
  const isUpward = (name, file) =>
    name.startsWith('.') && layerOf(targetOf(name, file, root)) > layerOf(relative(root, file));
  expect(wrongImports(root, isUpward)).toEqual([]);
});

test('the deliverer takes only the type of an add-on from packages/http', () => {
  const isWrong = (name) => name.startsWith('@sendwell/http/') && name !== '@sendwell/http/add-on';
  expect(wrongImports('apps/deliverer/src', isWrong)).toEqual([]);
});

/** Comments and the descriptions in the API reference may speak of anything. */
const codeOf = (file) => readFileSync(file, 'utf8').replace(/\/\*\*.*?\*\/|^\s*\/\/.*?$|\.describe\(.*?['"]\)/gms, '');

const filesWith = (pattern) =>
  [...BASE, 'http']
    .map((name) => `packages/${name}/src`)
    .concat('apps/api/src', 'apps/deliverer/src')
    .flatMap(sourcesOf)
    .filter((file) => pattern.test(codeOf(file)));

test('only the composition roots name QStash', () => {
  expect(filesWith(/qstash|upstash|workflow_/i)).toEqual(COMPOSITION_ROOTS);
});

test("one file of the store knows how an endpoint's lane is named", () => {
  expect(filesWith(/['`]endpoint\//)).toEqual(['packages/store/src/engine/endpoint-lane.ts']);
});

test('core imports nothing that does I/O', () => {
  const doesIo =
    /^(node:(fs|http|dns|child_process|timers|process|perf_hooks|os|worker_threads)|pg|ioredis|got|bullmq)/;
  expect(wrongImports('packages/core/src', (name) => doesIo.test(name))).toEqual([]);
});

test('core uses no timer, clock or process', () => {
  const impure =
    /\b(set(Timeout|Interval|Immediate)\(|(performance|process)\.\w|Date\.now\b|(Date|moment|moment\.utc)\(\)|AbortSignal\.timeout)/;
  expect(sourcesOf('packages/core/src').filter((name) => impure.test(readFileSync(name, 'utf8')))).toEqual([]);
});

test.each(['packages/qstash/src/protocol', 'packages/endpoints/src/rules'])(
  '%s holds pure rules, and imports only core',
  (folder) => {
    const isWrong = (name, file) =>
      name.startsWith('.') ? targetOf(name, file, folder).startsWith('..') : /^@sendwell\/(?!core)/.test(name);
    expect(wrongImports(folder, isWrong)).toEqual([]);
  },
);
