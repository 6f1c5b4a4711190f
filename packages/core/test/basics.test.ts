import { randomBytes } from 'node:crypto';
import { idFloor, IdSource, isId } from '@sendwell/core/ids';
import { parseCarriedJson, parseJson, stringifyJson, stringifyWithin } from '@sendwell/core/json';
import { Keyring, UnknownKeyError } from '@sendwell/core/keyring';
import { loadSettings } from '@sendwell/core/settings';
import { parseDuration, parseInstant } from '@sendwell/core/time';
import fc from 'fast-check';

fc.configureGlobal({ seed: 20_270_101 });

test('JSON reads as JSON.parse reads it', () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: 'binary' }), (value) => {
      expect(stringifyJson(parseJson(JSON.stringify(value, null, 1)))).toBe(JSON.stringify(value));
    }),
  );
});

test('any spelling of a number survives, and digits in strings are left alone', () => {
  const spellings = fc.oneof(
    fc.stringMatching(/^-?(0|[1-9]\d{0,30})(\.\d{1,30})?([eE][+-]?\d{1,3})?$/),
    fc.stringMatching(/^-?(0|[1-9]\d{0,10})(\.0{0,7}[019]{1,8})?$/),
  );
  fc.assert(
    fc.property(spellings, (digits) => {
      const text = `{"a\\\\":[${digits},"\\"${digits}"]}`;
      expect(stringifyJson(parseCarriedJson(text))).toBe(text);
    }),
    { numRuns: 2000 },
  );
});

test('a body keeps its text, and metadata its order, wherever they stand and however they are spaced', () => {
  const string = fc.constantFrom('"2027"', '"1"', '"body"', '"a b"', '"\\\\"', '"\\" }"', '"é[:"', '"__proto__"');
  const listed = (open, items, close) => [open, ...items.flatMap((item, i) => (i ? [',', ...item] : item)), close];
  const { object, value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(string, fc.constantFrom('1.10', '-0', '7', '1E+400', 'true', 'null')).map((token) => [token]),
      fc.array(tie('value'), { maxLength: 3 }).map((items) => listed('[', items, ']')),
      tie('object'),
    ),
    object: fc.uniqueArray(fc.tuple(string, tie('value')), { maxLength: 4, selector: ([key]) => key }).map((members) =>
      listed(
        '{',
        members.map(([key, member]) => [key, ':', ...member]),
        '}',
      ),
    ),
  }));
  fc.assert(
    fc.property(value, object, fc.constantFrom('', ' ', '\r\n\t'), (body, metadata, space) => {
      const item = ['{', '"metadata"', ':', ...metadata, ',', '"body"', ':', ...body, '}'];
      for (const tokens of [item, ['{', '"requests"', ':', ...listed('[', [item, item], ']'), '}']]) {
        expect(stringifyJson(parseJson(tokens.join(space)))).toBe(tokens.join(''));
      }
    }),
    { numRuns: 500 },
  );
});

test('text is refused exactly when JSON.parse refuses it', () => {
  const token = fc.constantFrom(...'{}[]":, \\1-', '"body":', '"2":', 'null', 'true', '1.0');
  const outcome = (parse, text) => {
    try {
      return JSON.parse(stringifyJson(parse(text)));
    } catch (error) {
      return /Not valid JSON|SyntaxError/.test(String(error)) ? 'refused' : error;
    }
  };
  fc.assert(
    fc.property(fc.array(token, { maxLength: 5 }), fc.constantFrom('', '}'), (tokens, end) => {
      const text = `{"body":${tokens.join('')}${end}`;
      expect(outcome(parseJson, text)).toEqual(outcome(JSON.parse, text));
    }),
    { numRuns: 5000 },
  );
});

test('a member called body that is no body is read as usual', () => {
  const text = '{"headers":{"body":"a"},"triggers":{"body":["b"]},"metadata":{"request":{"body":{}}}}';
  expect(parseJson(text)).toEqual(JSON.parse(text));
  expect(parseJson('[{"body":"a"}]')).toEqual([{ body: 'a' }]);
});

test('a text that is too long as written loses its needless escapes, and no others', () => {
  const { body } = parseJson(String.raw`{"body":["\u00E9\/\ud83d\ude00","\\u0041\u0022\n\ud800"]}`);
  const shortest = String.raw`["é/😀","\\u0041\"\n\ud800"]`;
  expect(stringifyWithin(body, 100)).toBe(String(body));
  expect(stringifyWithin(body, Buffer.byteLength(shortest))).toBe(shortest);
  expect(stringifyWithin(body, Buffer.byteLength(shortest) - 1)).toBeUndefined();
});

test('ids sort as they were made', () => {
  fc.assert(
    fc.property(fc.array(fc.nat(2), { minLength: 1 }), (steps) => {
      const source = new IdSource();
      let at = Date.UTC(2027, 0, 1);
      const ids = steps.map((step) => source.next('req', (at += step)));
      expect([...new Set(ids)].sort()).toEqual(ids);
      expect([isId('req', ids[0]), ids.at(-1) > idFloor('req', at), ids.at(-1) < idFloor('req', at + 1)]).toEqual([
        true,
        true,
        true,
      ]);
    }),
  );
});

test('durations and times read as people type them', () => {
  expect([1.5, '90', '500ms', '1H30M', ' 1h 30m ', '7d'].map(parseDuration)).toEqual([
    1500, 90_000, 500, 5_400_000, 5_400_000, 604_800_000,
  ]);
  expect([-1, '', 'h', '1h30', '-1s', '1y'].map(parseDuration)).toEqual(Array(6).fill(undefined));
  expect(parseInstant('2027-01-01 05:30:00.0001+05:30').at).toBe(Date.UTC(2027, 0, 1) + 1);
  expect(parseInstant('2027-01-01t00:00:00z').text).toBe('2027-01-01T00:00:00Z');
});

test('sealed data opens under any listed key, for its owner, and only whole', () => {
  const [old, next] = [randomBytes(32), randomBytes(32)];
  const keyring = new Keyring([old]);
  const sealed = keyring.sealText('secret', 'prj_a');
  expect(keyring.sealText('secret', 'prj_a')).not.toEqual(sealed);
  expect(new Keyring([next, old]).openText(sealed, 'prj_a')).toBe('secret');
  expect(() => new Keyring([next]).open(sealed, 'prj_a')).toThrow(UnknownKeyError);
  expect(() => keyring.open(sealed, 'prj_b')).toThrow();
  for (let at = 0; at < sealed.length; at++)
    expect(() => keyring.open(sealed.with(at, sealed[at] ^ 1), 'prj_a')).toThrow();
});

test.each([
  ['DATABASE_URL', ''],
  ['REDIS_URL', 'localhost:6379'],
  ['SENDWELL_ENCRYPTION_KEY', 'too-short-a-secret'],
  ['SENDWELL_API_KEY', 'too-short-a-secret'],
  ['PORT', '80a'],
  ['SENDWELL_ALLOW_DESTINATIONS', '10.0.0.0/99'],
  ['SENDWELL_RETENTION_DAYS', '0'],
])('a bad %s is named in one line that holds no secret', (name, value) => {
  const good = {
    DATABASE_URL: 'postgres://db/x',
    REDIS_URL: 'rediss://:p@r/2',
    SENDWELL_ENCRYPTION_KEY: randomBytes(32).toString('base64'),
  };
  expect(loadSettings(good)).toMatchObject({ host: '127.0.0.1', port: 8080, retentionDays: 30 });
  expect(() => loadSettings({ ...good, [name]: value })).toThrow(new RegExp(`^${name} (?!.*too-short).*$`));
});
