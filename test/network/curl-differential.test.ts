import { execFile } from 'node:child_process';
import { devNull } from 'node:os';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { startRawServer } from '../support/raw-server.ts';
import { useSender } from '../support/sender.ts';

const SEED = Number(process.env.FUZZ_SEED ?? 20_270_102);
const send = useSender();

const CHUNKS = '2\r\nok\r\n0\r\n\r\n';
const FRAMINGS = [
  [['Content-Length: 2'], 'ok'],
  [['content-length:2  '], 'ok'],
  [['Content-Length: 2', 'Content-Length: 2'], 'ok'],
  [['Content-Length: 2, 2'], 'ok'],
  [['Content-Length: 2'], 'ok, and more than was declared'],
  [['Content-Length: 20'], 'too short'],
  [['Transfer-Encoding: chunked'], CHUNKS],
  [['Transfer-Encoding: chunked'], '2;name=value\r\nok\r\n0\r\nTrailer: 1\r\n\r\n'],
  [['Transfer-Encoding: chunked'], 'not chunks'],
  [['Transfer-Encoding: chunked', 'Transfer-Encoding: chunked'], CHUNKS],
  [['Transfer-Encoding: chunked', 'Content-Length: 2'], CHUNKS],
  [['Content-Length: 2', 'Transfer-Encoding: chunked'], CHUNKS],
  [['Transfer-Encoding: identity'], 'ok'],
  [[], 'until the connection closes'],
];

const ODD_HEADERS = [
  `Content-Security-Policy: ${'a'.repeat(20_000)}`,
  'Set-Cookie: id=a\x01b',
  'Set-Cookie: id=a\x7fb',
  'Server: caf\xe9',
  'X-Empty:',
  'X-Folded: one\r\n two',
  'X-Spaced : before the colon',
  'Two Words: in the name',
  'X-(Odd)/Name: 1',
  'Content-Encoding: gzip',
  'Connection: close',
  'Upgrade: h2,h2c',
  'Location: /elsewhere',
];

const responses = fc
  .record({
    interim: fc.constantFrom([], [], ['HTTP/1.1 100 Continue', ''], ['HTTP/1.1 103 Early Hints', 'Link: </a>', '']),
    version: fc.constantFrom('1.1', '1.1', '1.0'),
    status: fc.constantFrom(200, 200, 201, 204, 299, 301, 304, 308, 400, 403, 429, 500, 503, 520, 999),
    reason: fc.constantFrom(' OK', '', ' ', ' Tr\xe8s bien', '  Two  spaces'),
    headers: fc.uniqueArray(fc.constantFrom(...ODD_HEADERS), { maxLength: 3 }),
    framing: fc.constantFrom(...FRAMINGS),
    lineEnd: fc.constantFrom('\r\n', '\r\n', '\n'),
  })
  .map(({ interim, version, status, reason, headers, framing: [framing, body], lineEnd }) =>
    [...interim, `HTTP/${version} ${status}${reason}`, ...headers, ...framing, '', body].join(lineEnd),
  );

const NOT_HTTP = ['', 'SSH-2.0-OpenSSH_9.2\r\n', '<html>200 OK</html>', 'HTTP/1.1 OK\r\n\r\n'];

test('curl and the sender read the same status from odd responses', async () => {
  const cases = [...fc.sample(responses, { seed: SEED, numRuns: 400 }), ...NOT_HTTP];
  const server = await startRawServer((socket, head) => void socket.end(cases[/\d+/.exec(head)[0]], 'latin1'));
  const options = ['--disable', '--silent', '--noproxy', '*', '--output', devNull, '--write-out', '%{http_code}\n'];
  // curl exits with an error if the last response has no status.
  const curl = promisify(execFile)('curl', [...options, `${server.url}/[0-${cases.length - 1}]`]);
  const { stdout } = await curl.catch((error) => error);
  const expected = stdout.trim().split('\n').map(Number);
  expect(expected).toHaveLength(cases.length);

  const differences = [];
  for (const [index, text] of cases.entries()) {
    const { response, failure } = await send(`${server.url}/${index}`);
    const status = response?.status ?? 0;
    if (status !== expected[index])
      differences.push({ text: text.slice(0, 300), curl: expected[index], status, failure });
  }
  server.close();
  expect(differences).toEqual([]);
});
