import { Webhook } from 'standardwebhooks';
import { startSystem } from '../support/system.ts';

let system;
beforeAll(async () => (system = await startSystem()));
afterAll(() => system.close());
afterEach(() => expect(system.logs.filter((line) => line.level === 'error')).toEqual([]));

const postText = (text) => system.post('/v1/requests').type('text/plain').send(text);

describe('bodies', () => {
  test.each([
    '{"id":9007199254740993}',
    '[1.10,1e400,-0,0.1000000000000000055]',
    '"\\u0000"',
    '"\\ud800"',
    '{"__proto__":{"a":1}}',
    'null',
  ])('%s arrives exactly, and its signature verifies', async (body) => {
    const receiver = await system.receiver();
    await postText(`{"url":"${receiver.url}","max_attempts":3.0,"body":${body}}`).expect(201);
    const [{ text, headers }] = await receiver.received();
    expect(text).toBe(body);
    const { current } = (await system.get('/v1/signing-secrets')).body.data;
    expect(() => new Webhook(current).verify(text, headers)).not.toThrow();
  });

  test('raw forms go byte for byte', async () => {
    const receiver = await system.receiver();
    await system.reaches(
      await system.send({ url: receiver.url, raw_body: '\uFEFFa\r\n\0é', content_type: 'text/plain' }),
      'succeeded',
    );
    await system.send({ url: receiver.url, raw_body_base64: 'AP8\r\nN' });
    const [text, binary] = await receiver.received(2);
    expect([text.text, text.headers['content-type']]).toEqual(['\uFEFFa\r\n\0é', 'text/plain']);
    expect([[...binary.body], binary.headers['content-type']]).toEqual([[0, 255, 13], undefined]);
  });

  test('a byte-order mark, CR LF, lower case and nulls read as the clean form', async () => {
    const receiver = await system.receiver();
    const nulls = ['headers', 'raw_body', 'delay', 'scheduled_at', 'queue', 'metadata', 'backoff', 'dedupe_key'].map(
      (name) => `"${name}": null`,
    );
    await postText(
      `\uFEFF{\r\n"url": "${receiver.url}",\r\n\r\n"method": "post", ${nulls.join(',\r\n')}, "body": {\r\n"a": 1}}\r\n`,
    ).expect(201);
    expect((await receiver.received())[0]).toMatchObject({ method: 'POST', text: '{"a":1}' });
  });

  test('text that Postgres cannot keep is a 422, and callers in the same write are unharmed', async () => {
    const { url } = await system.receiver();
    const bad = ['\0', '\ud800'].flatMap((text) => [
      { metadata: { a: [text] } },
      { metadata: { [text]: 1 } },
      { dedupe_key: text },
      { concurrency_key: text },
      { queue: text },
    ]);
    const answers = await Promise.all(
      bad.flatMap((fields) => [fields, {}]).map((fields) => system.post('/v1/requests', { url, ...fields })),
    );
    expect(answers.map((each) => each.status)).toEqual(bad.flatMap(() => [422, 201]));
    for (const filter of ['queue', 'dedupe_key', 'metadata.a', 'host', 'url', 'cursor'])
      await system.get(`/v1/requests?${filter}=%00`).expect(422);
    await system.get('/v1/requests/%00').expect(404);
    await system.get('/v1/requests/%E0%A4').expect(404);
  });

  test('big numbers in metadata come back whole, and can be filtered on', async () => {
    const { id } = (await postText('{"url":"https://example.com","delay":"9d","metadata":{"n":9007199254740993}}')).body
      .data;
    expect((await system.get(`/v1/requests/${id}`)).text).toContain('"metadata":{"n":9007199254740993}');
    const found = async (n) => (await system.get(`/v1/requests?metadata.n=${n}`)).body.data.items.length;
    expect([await found('9007199254740993'), await found('9007199254740992')]).toEqual([1, 0]);
  });

  test.each(['123', 'a:b', 'meta'])('the key %s works like any other', async (key) => {
    const receiver = await system.receiver();
    const request = { url: receiver.url, dedupe_key: key, concurrency_key: key, queue: key, delay: 0.05 };
    const { id } = (await system.post('/v1/requests', request).set('Idempotency-Key', key).expect(201)).body.data;
    await system.reaches(id, 'succeeded');
  });
});
