import fc from 'fast-check';
import { joinPath, pathProblem } from '../src/requests/path.ts';

test.each([
  ['https://a.test/v1', 'x', 'https://a.test/v1/x'],
  ['https://a.test/v1/', '/x/', 'https://a.test/v1/x/'],
  ['https://a.test/v1?k=1', '?q=a b', 'https://a.test/v1?k=1&q=a%20b'],
  ['https://a.test', '@b.test/é?up=../..', 'https://a.test/@b.test/%C3%A9?up=../..'],
  ['https://a.test/v1', '/a..b/%2Fc', 'https://a.test/v1/a..b/%2Fc'],
])('%s with %s gives %s', (base, path, url) => {
  expect([pathProblem(path), joinPath(base, path)]).toEqual([undefined, url]);
});

test.each(['..', '/a/../..', '.%2E/x', '..%2fx', '%252e%252e/x', '..;/x', 'a\\b', 'https://b.test', '.\t./x', 'a#b'])(
  'the path %j is refused',
  (path) => expect(pathProblem(path)).toBeDefined(),
);

test('no accepted path leaves the origin or climbs above the base', () => {
  const piece = fc.constantFrom('/', '.', '..', '%2e', '%2F', '\\', '?', '#', '@', ':', ';', ' ', '\n', 'a');
  const paths = fc.array(piece, { maxLength: 8 }).map((pieces) => pieces.join(''));
  const staysInside = (path) =>
    !!pathProblem(path) || /^https:\/\/a\.test\/base($|[/?])/.test(joinPath('https://a.test/base', path));
  fc.assert(fc.property(paths, staysInside), { seed: 1, numRuns: 3000 });
});
