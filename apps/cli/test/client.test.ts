import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { addClientCommands } from '@sendwell/cli/client/commands';
import { findConnection } from '@sendwell/cli/client/connection';
import { identityOf } from '@sendwell/cli/client/import/identity';
import { linesOf } from '@sendwell/cli/client/import/lines';
import { progressLine } from '@sendwell/cli/client/import/progress';
import { parseCarriedJson } from '@sendwell/core/json';
import { Command } from 'commander';
import fc from 'fast-check';

describe('finding the server and its key', () => {
  const SENDWELL_DATA_DIR = mkdtempSync(join(tmpdir(), 'sendwell-keys-'));
  writeFileSync(join(SENDWELL_DATA_DIR, 'api-key'), 'kept\n');
  afterAll(() => rmSync(SENDWELL_DATA_DIR, { recursive: true }));
  const find = (flags, env) => findConnection('apiKey', flags, { SENDWELL_DATA_DIR, ...env });

  test('a flag wins over a variable, and that over the data folder', () => {
    const env = { SENDWELL_URL: 'https://env.example', SENDWELL_API_KEY: 'env' };
    expect(find({ server: 'https://flag.example', apiKey: 'flag' }, env)).toEqual({
      url: 'https://flag.example',
      token: 'flag',
    });
    expect(find({}, { SENDWELL_API_KEY: 'env' }).token).toBe('env');
    expect(find({}, { SENDWELL_URL: '' })).toEqual({ url: 'http://127.0.0.1:8080', token: 'kept' });
  });

  test.each([
    [{ server: 'http://127.0.0.1:8081' }, {}],
    [{ server: 'http://127.0.0.1:8080@example.com' }, {}],
    [{}, { SENDWELL_URL: 'https://example.com' }],
    [{ apiKey: '' }, {}],
  ])('the kept key is not used with %j and %j', (flags, env) => {
    expect(() => find(flags, env)).toThrow(/No API key/);
  });
});

async function split(chunks) {
  const lines = [];
  for await (const { number, bytes } of linesOf(chunks)) lines.push([number, bytes?.toString()]);
  return lines;
}

test('lines are the same wherever the chunks break', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'é', '\u2028', '😀'), minLength: 1 });
  const check = async (lines, ending, size) => {
    const bytes = Buffer.from(lines.join(ending));
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
      bytes.subarray(n * size, (n + 1) * size),
    );
    expect(await split(chunks)).toEqual(lines.map((line, index) => [index + 1, line]));
  };
  await fc.assert(
    fc.asyncProperty(fc.array(text), fc.constantFrom('\n', '\r\n', '\r'), fc.integer({ min: 1, max: 9 }), check),
    { seed: 8 },
  );
});

test('a line that is too long is dropped, and the next is read', async () => {
  const chunks = [...Array(17).fill(Buffer.alloc(2 ** 20, 'x')), Buffer.from('x\nnext')];
  expect(await split(chunks)).toEqual([
    [1, undefined],
    [2, 'next'],
  ]);
});

test.each([
  [true, '{"a":{"b":1,"c":"é"},"d":[]}', '{ "d": [], "a": {"c": "\\u00e9", "b": 1} }'],
  [true, '[1234.50, 100, 0.05, 0, 1e21]', '[1.2345E3, 1e+2, 5e-2, -0.0, 1000000000000000000000]'],
  [false, '9007199254740993', '9007199254740992'],
  [false, '0.10000000000000000001', '0.1'],
  [false, '10', '1'],
  [false, '-1', '1'],
  [false, '1', '"1e0"'],
  [false, '[1,2]', '[2,1]'],
])('two lines are the same (%p): %s and %s', (same, one, other) => {
  expect(identityOf(parseCarriedJson(one)) === identityOf(parseCarriedJson(other))).toBe(same);
});

test('the progress bar stays within its ends when the file grows', () => {
  const tally = { accepted: 5, skipped: 0, rejected: 1 };
  expect(progressLine(0.5, tally)).toMatch(/^\[#{12}\.{12}\] {2}50% {2}5 accepted/);
  expect(progressLine(1.5, tally)).toMatch(/^\[#{24}\] 100%/);
});

test("every command's help has examples, which use only its own options", () => {
  const program = new Command('sendwell');
  addClientCommands(program);
  const leaves = (command) => (command.commands.length > 0 ? command.commands.flatMap(leaves) : [command]);
  for (const command of leaves(program)) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    const [, examples] = help.split('Examples:\n');
    expect(examples).toContain(` ${command.name()}`);
    const flags = examples.replace(/\|.*/g, '').match(/(?<= )--?[a-z][a-z-]*/gi) ?? [];
    expect(command.options.flatMap(({ short, long }) => [short, long])).toEqual(expect.arrayContaining(flags));
  }
});
