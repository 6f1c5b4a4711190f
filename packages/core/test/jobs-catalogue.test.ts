import fc from 'fast-check';
import { load } from 'js-yaml';
import { ApiError } from '../src/errors.ts';
import { DestinationGuard } from '../src/guard.ts';
import { Catalogue } from '../src/jobs/catalogue.ts';
import { compileCatalogue } from '../src/jobs/compile-catalogue.ts';

const YAML = `# An import service
openapi: 3.1
x-job: &job
  tags: [background]
paths:
  /imports:
    post: { operationId: startImport }
  /files/{id}:
    parameters:
      - { name: id, in: path, required: true }
      - $ref: '#/components/parameters/a~1b'
      - { name: mode, in: query }
    put:
      <<: *job
      operationId: parseFile
      parameters:
        - { name: mode, in: query, style: pipeDelimited }
      requestBody: { $ref: './elsewhere.yaml' }
  /rows:
    $ref: '#/components/pathItems/rows'
components:
  parameters:
    a/b: { name: columns, in: query, explode: false }
  pathItems:
    rows:
      get: { operationId: indexRow, tags: [rows, Background] }
`;
const DOCUMENT = load(YAML.replace('<<: *job', 'tags: [background]'));
const guard = new DestinationGuard([]);
const compile = (openapi, rest = {}) =>
  compileCatalogue({ base_url: 'https://app.example.com/v2/', openapi, ...rest }, guard);
const target = (operationId, rest = {}) => ({ post: { operationId, tags: ['background'], ...rest } });

function refusalOf(openapi, rest?) {
  try {
    compile(openapi, rest);
  } catch (error) {
    expect(error).toBeInstanceOf(ApiError);
    return error;
  }
  throw new Error('The catalogue was accepted');
}

test.each([
  ['an object', DOCUMENT],
  ['version 3.0', { ...DOCUMENT, openapi: '3.0.3' }],
  ['YAML', YAML],
  ['YAML from Windows', `\ufeff${YAML.replaceAll('\n', '\r\n')}`],
  ['JSON', JSON.stringify(DOCUMENT)],
  ['JSON from Windows, with tabs', `\ufeff${JSON.stringify(DOCUMENT, null, '\t').replaceAll('\n', '\r\n')}`],
])('%s compiles to the same table', (_form, openapi) => {
  const settings = { parseFile: { max_attempts: 3, timeout_seconds: null, backoff: { initial_ms: 1000 } } };
  expect(
    compile(openapi, { settings, triggers: { startImport: ['parseFile'], 'cron:nightly': ['indexRow'] } }),
  ).toEqual({
    baseUrl: 'https://app.example.com/v2',
    triggers: [
      ['startImport', ['parseFile']],
      ['cron:nightly', ['indexRow']],
    ],
    operations: [
      {
        operation_id: 'parseFile',
        method: 'PUT',
        path: '/files/{id}',
        query: [
          { name: 'columns', style: 'comma' },
          { name: 'mode', style: 'pipe' },
        ],
        max_attempts: 3,
        timeout_seconds: 30,
        backoff: { initial_ms: 1000, max_ms: 300_000 },
      },
      {
        operation_id: 'indexRow',
        method: 'GET',
        path: '/rows',
        query: [],
        max_attempts: 5,
        timeout_seconds: 30,
        backoff: { initial_ms: 5000, max_ms: 300_000 },
      },
    ],
  });
});

test('one refusal lists every problem', () => {
  const paths = {
    '/a': target('a', { parameters: [{ $ref: '#/nowhere' }, { $ref: '#/loop' }] }),
    '/again': target('a'),
    '/nameless': target(undefined),
    '/b/../c': target('b'),
    '/remote': { $ref: 'other.yaml#/paths/x' },
    '/plain': { get: { operationId: 'plain' } },
    '/trace': { trace: target('trace').post },
  };
  const { details } = refusalOf(
    { openapi: '2.0', paths, loop: { $ref: '#/loop' } },
    {
      base_url: 'https://app.example.com/?a=1',
      triggers: { ghost: ['a'], a: ['plain', 'missing'], b: 'a' },
      settings: { a: { max_attempts: 0, retries: 1 }, missing: {} },
      extra: true,
    },
  );
  const expected = {
    extra: 'Unknown field',
    base_url: 'query',
    'openapi.openapi': '3.0, 3.1 or 3.2',
    'openapi.paths./a.post.parameters.0': 'points at nothing',
    'openapi.paths./a.post.parameters.1': 'circular',
    'openapi.paths./again.post.operationId': 'also called a',
    'openapi.paths./nameless.post.operationId': 'Required',
    'openapi.paths./b/../c': 'segment',
    'openapi.paths./remote': 'Only local',
    'openapi.paths./trace.trace': 'TRACE',
    'triggers.ghost': 'no operation ghost',
    'triggers.a.0': 'lacks the tag',
    'triggers.a.1': 'no operation missing',
    'triggers.b': 'list',
    'settings.a.max_attempts': '1 to 50',
    'settings.a.retries': 'Unknown field',
    'settings.missing': 'no operation missing',
  };
  expect(details).toEqual(
    Object.fromEntries(Object.entries(expected).map(([at, text]) => [at, [expect.stringContaining(text)]])),
  );
});

test.each([
  ['', 'Not valid JSON or YAML'],
  ['openapi: 3.1.0\npaths: {a: 1\n', '(3:1)'],
  ['https://app.example.com/openapi.json', 'the OpenAPI document itself'],
  ['openapi: 3.1.0\npaths: &all { /a: *all }', 'alias'],
  ['['.repeat(100_000), 'Not valid JSON or YAML'],
])('unreadable text %# says why', (text, message) => expect(refusalOf(text).message).toContain(message));

test('the base URL must pass the guard', () => {
  expect(refusalOf(YAML, { base_url: 'http://app.example.com' }).message).toContain('HTTPS');
});

test('5 MB loads, and one byte more does not', () => {
  const paths = Array.from({ length: 2000 }, (_, n) => `  /r${n}: ${JSON.stringify(target(`op${n}`))}\n`);
  const text = `openapi: 3.0.0\npaths:\n${paths.join('')}x-padding: `.padEnd(5 * 1024 * 1024, 'x');
  expect(compile(text).operations).toHaveLength(2000);
  expect(refusalOf(`${text}x`).code).toBe('payload_too_large');
});

test('aliases that multiply are refused, and schemas that multiply are never expanded', () => {
  const levels = (item) =>
    Array.from({ length: 30 }, (_, n) => `l${n + 1}: &l${n + 1} [${Array(9).fill(item(n)).join()}]`).join('\n');
  expect(refusalOf(`${YAML}l0: &l0 x\n${levels((n) => `*l${n}`)}`).message).toContain('aliases expand');
  expect(compile(`${YAML}l0: x\n${levels((n) => `{ $ref: '#/l${n}' }`)}`).operations).toHaveLength(2);
});

test('a job needs a known target, then an edge, then a request that fits', () => {
  const catalogue = new Catalogue(compile(YAML, { triggers: { startImport: ['parseFile', 'indexRow'] } }));
  const request = { path_params: { id: 7 }, query: { columns: ['a', 'b'] } };
  expect(catalogue.admit('startImport', 'parseFile', request).url.href).toBe(
    'https://app.example.com/v2/files/7?columns=a,b',
  );
  expect(() => catalogue.admit('startImport', 'constructor', {})).toThrow('no operation constructor');
  expect(() => catalogue.admit('indexRow', 'parseFile', {})).toThrow(expect.objectContaining({ code: 'forbidden' }));
  expect(() => catalogue.admit('startImport', 'indexRow', { body: {} })).toThrow('takes no body');
});

test('any JSON in any place compiles or is refused', () => {
  const places = [
    (junk) => [junk],
    (junk) => [{ openapi: junk, paths: junk }],
    (junk) => [{ openapi: '3.1.0', paths: { '/a': junk, '/b': { post: junk }, '/c': { $ref: junk } } }],
    (junk) => [{ openapi: '3.1.0', paths: { '/a': target(junk), '/b': target('b', { parameters: junk }) } }],
    (junk) => [{ openapi: '3.1.0', paths: { '/a': target('a', { parameters: [junk, { in: 'query', name: junk }] }) } }],
    (junk) => [DOCUMENT, { base_url: junk, triggers: junk, settings: junk }],
    (junk) => [DOCUMENT, { triggers: { startImport: junk }, settings: { parseFile: junk } }],
  ];
  const property = fc.property(fc.constantFrom(...places), fc.jsonValue({ maxDepth: 2 }), (place, junk) => {
    try {
      expect(compile(...place(junk)).baseUrl).toBe('https://app.example.com/v2');
    } catch (error) {
      expect(error).toBeInstanceOf(ApiError);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
