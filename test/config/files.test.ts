import { ANY_JSON, ConfigFile, NOT_TEXT } from '@sendwell/cli/client/apply/config-file';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { cliFor } from '../support/cli.ts';
import { inlined } from '../support/openapi.ts';
import { startSystem } from '../support/system.ts';

const read = (text, env = {}) => new ConfigFile('f.yaml', text, env).json;
const schedule = (request) => `schedules:\n  a:\n    request:\n      ${request}\n`;
const requestOf = (request, env?) => read(schedule(request), env).slice('{"schedules":{"a":{"request":'.length, -3);

describe('reading a file', () => {
  test.each([
    [
      'body: { 2: 12345678901234567890, 1: 1.50, on: no, t: true, n: ~ }',
      '{"body":{"2":12345678901234567890,"1":1.50,"on":"no","t":true,"n":null}}',
    ],
    [
      'headers: { X-Version: 2.10, X-Id: 007, X-On: true }',
      '{"headers":{"X-Version":"2.10","X-Id":"007","X-On":"true"}}',
    ],
    [
      '{ retry: ${N}, priority: "${N}", dedupe_key: ${N}, body: [${N}, "${N}"] }',
      '{"retry":5,"priority":5,"dedupe_key":"5","body":[5,"5"]}',
    ],
    ['raw_body: a ${ODD} $${N} $N # ${UNSET}', '{"raw_body":"a \\"\\n}: # $& ${N} ${N} $N"}'],
    ['{ backoff: &b { max_ms: 1 }, body: { <<: *b, c: 2 } }', '{"backoff":{"max_ms":1},"body":{"max_ms":1,"c":2}}'],
    ['body: { __proto__: 1 }', '{"body":{"__proto__":1}}'],
  ])('%s', (request, json) => expect(requestOf(request, { N: '5', ODD: '"\n}: # $& ${N}' })).toBe(json));

  test.each([
    [schedule('url: ${UNSET}'), 'f.yaml, line 4: schedules.a.request.url: The variable UNSET is not set'],
    [schedule('url: ${EMPTY}'), 'line 4: schedules.a.request.url: The variable EMPTY is empty'],
    [schedule('url: ${A:-b}'), 'line 4: schedules.a.request.url: A variable is written ${NAME}'],
    [
      schedule('body:\n        - 1\n        - 01234'),
      'line 6: schedules.a.request.body.1: This may be a number or text',
    ],
    ['queues:\r\n  a: {}\r\n\r\n  a: {}\r\n', 'line 4: Not valid YAML or JSON: duplicated mapping key'],
    ['queues:\n\ta: {}\n', 'line 2: Not valid YAML or JSON: tab'],
    [schedule('url:\u00a0a'), 'line 3: schedules.a.request: A no-break space'],
    ['# nothing\n', 'f.yaml'],
    ['- a\n', 'must hold a map'],
    ['queues: &a { b: *a }', /nest at most|recursive/],
    [
      `a0: &a0 ${'x'.repeat(100)}\n${Array.from({ length: 9 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]\n`).join('')}`,
      'larger than 16 MiB',
    ],
  ])('%j is refused', (text, problem) => expect(() => read(text, { EMPTY: '' })).toThrow(problem));

  test('any body reads the same from JSON and from YAML', () => {
    const body = fc
      .jsonValue({ maxDepth: 3, stringUnit: 'grapheme' })
      .filter((value) => !/\$\{|"<<"/.test(JSON.stringify(value)));
    const check = fc.property(body, (value) => {
      const config = JSON.parse(JSON.stringify({ schedules: { a: { request: { body: value } } } }));
      expect(JSON.parse(read(JSON.stringify(config, null, '\t')))).toEqual(config);
      expect(JSON.parse(read(dump(config)))).toEqual(config);
    });
    fc.assert(check, { seed: 7, numRuns: 300 });
  });
});

describe('the command', () => {
  let system, receiver, cli;
  beforeAll(async () => {
    system = await startSystem();
    receiver = await system.receiver();
    cli = cliFor({ SENDWELL_URL: system.url, SENDWELL_API_KEY: system.token, APP: receiver.url, TOKEN: 'hunter2' });
  });
  afterAll(() => Promise.all([cli.close(), system.close()]));

  test('it knows which fields of the API are not text', async () => {
    const fieldsOf = (schema, path) => {
      const { anyOf = [], oneOf = [], properties = {}, items, additionalProperties: values } = schema;
      const below = [
        ...Object.entries(properties),
        ...[items, values].filter((each) => typeof each === 'object').map((each) => ['x', each]),
      ];
      const nested = [
        ...[...anyOf, ...oneOf].flatMap((each) => fieldsOf(each, path)),
        ...below.flatMap(([name, each]) => fieldsOf(each, [...path, name])),
      ];
      return [[path.slice(2).join('.'), [schema.type].flat()], ...nested];
    };
    const fields = fieldsOf(inlined((await system.get('/openapi.json')).body).components.schemas.Config, []);
    const typed = fields.flatMap(([path, types]) =>
      types.some((type) => ['integer', 'number', 'boolean'].includes(type)) ? path : [],
    );
    expect(typed).toContain('timing.every_seconds');
    expect(typed.filter((path) => !NOT_TEXT.test(path) && !ANY_JSON.test(path))).toEqual([]);
    expect(fields.filter(([path]) => NOT_TEXT.test(path) && !typed.includes(path))).toEqual([]);
  });

  test('it prints each difference without the values of variables, and sends a body as written', async () => {
    const file = (parallelism, path) =>
      cli.file(
        'sendwell.yaml',
        `\uFEFFqueues:\r\n  mail:\r\n    parallelism: ${parallelism}\r\n\r\nschedules:\r\n  2024:\r\n    timing: { type: interval, every_seconds: 86400 }\r\n` +
          `    request: { url: \${APP}/${path}/\${TOKEN}, body: { b: 1.0, 1: 12345678901234567890 } }\r\n`,
      );
    expect(await cli.run(['apply', file(1, 'a')])).toEqual({
      code: 0,
      stdout: '+ queues.mail\n+ schedules.2024\n2 created, 0 updated, 0 deleted, 0 unchanged\n',
      stderr: '',
    });
    expect((await cli.run(['apply', file(2, 'b'), '--dry-run'])).stdout).toMatch(
      /^~ queues.mail\n {4}parallelism: 1 -> 2\n~ schedules.2024\n {4}request.url: changed\nDry run/,
    );
    expect((await cli.run(['apply', file(1, 'a')])).stdout).toBe('No changes. 2 unchanged\n');
    await system.post('/v1/schedules/2024/trigger').expect(201);
    expect(await receiver.received()).toMatchObject([
      { url: '/a/hunter2', text: '{"b":1.0,"1":12345678901234567890}' },
    ]);
    expect(await cli.json(['apply', '-', '--prune'], { input: '{}' })).toMatchObject({ count: 2 });
  });

  test("the server's problems are given with their lines", async () => {
    const text = 'event_types:\n  a.b:\n    descripton: c\nendpoints:\n  acme:\n    name: Acme\n';
    expect(await cli.run(['apply', '-'], { input: text })).toEqual({
      code: 2,
      stdout: '',
      stderr:
        'error: standard input, line 3: event_types.a.b.descripton: Unknown field\n' +
        'error: standard input, line 5: endpoints.acme.url: Required\n',
    });
  });
});
