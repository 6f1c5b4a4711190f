import { Sendwell } from '@sendwell/sdk/index';
import { cliFor } from '../support/cli.ts';
import { useQstash, verify } from '../support/qstash.ts';
import { startRawServer } from '../support/raw-server.ts';
import { schedulesOf } from '../support/schedules.ts';
import { until } from '../support/until.ts';

const setUp = useQstash();

const HEADERS = {
  SOAPAction: 'Café',
  'x-Meeting': '会議 à',
  'Content-Disposition': 'attachment; filename="会議.txt"',
  'content-TYPE': 'text/plain; name=é',
};
const asBytes = (text) => Buffer.from(text).toString('latin1');
const prefixed = (prefix, encode = asBytes) =>
  Object.fromEntries(Object.entries(HEADERS).map(([name, value]) => [prefix + name, encode(value)]));

/** Gives the lines of the first request's head that `send` causes, read as UTF-8. */
async function linesSentBy(send) {
  const context = await setUp();
  const server = await startRawServer(() => 'HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n');
  await send({ ...context, url: `${server.url}/`, other: context.url });
  const head = await until(() => server.heads[0]);
  server.close();
  return Buffer.from(head, 'latin1').toString().split('\r\n');
}

const post = ({ system, project }, path, headers) =>
  fetch(system.url + path, { method: 'POST', headers: { authorization: `Bearer ${project.token}`, ...headers } });

test.concurrent.each([
  ['a request', ({ project, url }) => project.send({ url, headers: HEADERS })],
  ['quick send', (context) => post(context, `/v1/send/${context.url}`, prefixed('Sendwell-Forward-'))],
  [
    'a replay',
    async ({ project, url, other }) => {
      const { id } = await project.reaches(await project.send({ url: other }), 'succeeded');
      await project.post(`/v1/requests/${id}/replay`, { url, headers: HEADERS }).expect(201);
    },
  ],
  [
    'a schedule',
    ({ project, url }) =>
      schedulesOf(project).create({
        timing: { type: 'interval', every_seconds: 1 },
        request: { url, headers: HEADERS },
      }),
  ],
  [
    "the SDK's quick send",
    ({ system, project, url }) =>
      new Sendwell({ url: system.url, apiKey: project.token }).requests.quickSend(url, '', { headers: HEADERS }),
  ],
  [
    'the CLI',
    async ({ system, project, url }) => {
      const cli = cliFor({ SENDWELL_URL: system.url, SENDWELL_API_KEY: project.token });
      await cli.json(['send', url, ...Object.entries(HEADERS).flatMap((pair) => ['-H', pair.join(': ')])]);
      await cli.close();
    },
  ],
  ['/v2/publish', (context) => post(context, `/v2/publish/${context.url}`, prefixed('Upstash-Forward-'))],
  [
    '/v2/batch',
    ({ project, url }) =>
      project.post('/v2/batch', [{ destination: url, headers: prefixed('Upstash-Forward-', String) }]).expect(201),
  ],
])('headers given to %s arrive as spelled, in UTF-8', async (_, send) => {
  const lines = await linesSentBy(send);
  expect(lines).toEqual(expect.arrayContaining(Object.entries(HEADERS).map((pair) => pair.join(': '))));
  expect(lines.filter((line) => /^content-type:/i.test(line))).toHaveLength(1);
});

test.concurrent.each([
  [{}, ['Accept: */*', 'User-Agent: Sendwell']],
  [{ accept: 'text/xml', 'USER-AGENT': 'Mine' }, ['accept: text/xml', 'USER-AGENT: Mine']],
])('Accept and User-Agent have defaults that %j replaces', async (headers, expected) => {
  const lines = await linesSentBy(({ project, url }) => project.send({ url, headers }));
  expect(lines.filter((line) => /^(accept|user-agent):/i.test(line))).toEqual(expected);
});

test.concurrent('a value that is not UTF-8, as 0.1.0 stored one from JSON, goes out byte for byte', async () => {
  const context = await setUp();
  await post(context, `/v1/send/${context.url}`, { 'Sendwell-Forward-X-Name': 'Caf\xe9' });
  expect((await context.receiver.received())[0].headers['x-name']).toBe('Caf\xe9');
});

test.concurrent('the limit on headers counts bytes, and half a surrogate pair is refused', async () => {
  const { project, url } = await setUp();
  for (const value of ['会'.repeat(11_000), '\ud83d']) {
    await project.post('/v1/requests', { url, headers: { 'X-Name': value } }).expect(422);
  }
});

test.concurrent('/v2 shows UTF-8 headers as text, and redacts them in any spelling', async () => {
  const { project, qstash, url } = await setUp();
  const headers = { ...prefixed('Upstash-Forward-', String), 'Upstash-Redact-Fields': 'header[soapaction]' };
  const [{ messageId }] = (await project.post('/v2/batch', [{ destination: url, headers }]).expect(201)).body;
  expect((await qstash.messages.get(messageId)).header).toMatchObject({
    Soapaction: [expect.stringMatching(/^REDACTED:/)],
    'X-Meeting': ['会議 à'],
  });
});

test.concurrent.each([
  ["/hook?name=O'Neil", "/hook?name=O'Neil"],
  ['/a/{b}?q="c"', '/a/{b}?q="c"'],
  ['/café?q=a b', '/caf%C3%A9?q=a%20b'],
  ['/hook#part', '/hook'],
  ['?a=1', '/?a=1'],
])("QStash's verifier accepts the URL that arrives for %s", async (published, arrived) => {
  const { project, receiver, keys } = await setUp();
  await project.post('/v2/batch', [{ destination: receiver.url + published }]).expect(201);
  const [arrival] = await receiver.received();
  expect(arrival.url).toBe(arrived);
  expect(await verify(await keys(), arrival, receiver.url + arrival.url)).toBe(true);
});
