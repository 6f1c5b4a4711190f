import fc from 'fast-check';
import { ApiError } from '../src/errors.ts';
import { jobRequestSchema } from '../src/jobs/schemas.ts';
import { buildUrl } from '../src/jobs/url.ts';
import { parseJson } from '../src/json.ts';
import { validate } from '../src/validate.ts';

const BASE = 'https://app.example.com/api';
const build = (request, path = '/files/{id}/parse', query = []) =>
  buildUrl(BASE, { path, query }, validate(jobRequestSchema, request), 'request');
const search = (query, declared = []) => build({ query }, '/x', declared).search;
const refusalOf = (field) => expect.objectContaining({ details: { [field]: [expect.any(String)] } });

test.each([
  ['a/b', 'a%2Fb'],
  ['//other.example', '%2F%2Fother.example'],
  ['a?b=1#c', 'a%3Fb%3D1%23c'],
  ['%2e%2e', '%252e%252e'],
  ['a\\b', 'a%5Cb'],
  ['...', '...'],
  ['{id}$&', '%7Bid%7D%24%26'],
  [0, '0'],
  [false, 'false'],
])('the path value %j stays in its segment', (id, segment) => {
  expect(build({ path_params: { id } }).href).toBe(`${BASE}/files/${segment}/parse`);
});

test.each(['..', '.', '../', '../admin', 'a/../../b', '..\\admin', '', null, undefined, {}, ['a']])(
  'the path value %j is refused by name',
  (id) => expect(() => build({ path_params: { id } })).toThrow(refusalOf('request.path_params.id')),
);

test('values that make a dot segment only together are refused', () => {
  expect(() => build({ path_params: { a: '.', b: '.' } }, '/x/{a}{b}')).toThrow(refusalOf('request.path_params.b'));
});

test('a parameter named like a member of every object must still be given', () => {
  expect(() => build({}, '/x/{toString}')).toThrow('request.path_params.toString: Required');
});

test('long numbers keep their digits', () => {
  const request = parseJson('{"path_params": {"id": 9007199254740993}, "query": {"n": [1.10]}}');
  expect(build(request).href).toBe(`${BASE}/files/9007199254740993/parse?n=1.10`);
});

test.each([
  [undefined, ['a', 'b'], '?p=a&p=b'],
  [undefined, { a: 1, b: { c: 2 } }, '?p%5Ba%5D=1&p%5Bb%5D%5Bc%5D=2'],
  [undefined, null, ''],
  ['exploded', { a: 1, b: 2 }, '?a=1&b=2'],
  ['comma', ['a,b', 'c'], '?p=a%2Cb,c'],
  ['comma', { a: 1 }, '?p=a,1'],
  ['space', [1, 2], '?p=1%202'],
  ['pipe', [1, 2], '?p=1%7C2'],
  ['deep', { a: 1 }, '?p%5Ba%5D=1'],
])('query style %s writes %j', (style, value, expected) => {
  expect(search({ p: value }, style ? [{ name: 'p', style }] : [])).toBe(expected);
});

test('what no URL can carry is refused', () => {
  expect(() => search({ p: [{ a: 1 }] })).toThrow(refusalOf('request.query.p'));
  expect(() => search({ p: 'é'.repeat(2000) })).toThrow('longer than 8 KB');
  expect(() => search({ p: '\ud800' })).toThrow(refusalOf('query'));
});

test('any values are refused, or arrive unchanged on the same host and route', () => {
  const piece = fc.constantFrom('.', '..', '/', '\\', '?', '#', '%', '%2e', '%2F', '@', ':', '&', '=', '\t', ' ', 'a');
  const text = fc.oneof(fc.string({ unit: piece, maxLength: 5 }), fc.string({ unit: 'binary' }));
  let built = 0;
  const property = fc.property(text, text, text, text, (first, second, name, value) => {
    let url;
    try {
      url = build({ path_params: { first, second }, query: { [name]: value } }, '/{first}/items/{second}');
    } catch (error) {
      return expect(error).toBeInstanceOf(ApiError);
    }
    built++;
    expect([url.origin, url.hash]).toEqual(['https://app.example.com', '']);
    expect(url.pathname.split('/').map(decodeURIComponent)).toEqual(['', 'api', first, 'items', second]);
    expect([...url.searchParams]).toEqual([[name, value]]);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(built).toBeGreaterThan(500);
});
