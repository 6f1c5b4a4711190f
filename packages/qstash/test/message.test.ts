import { ApiError } from '@sendwell/core/errors';
import { DestinationGuard } from '@sendwell/core/guard';
import { Receiver } from '@upstash/qstash';
import fc from 'fast-check';
import { judgeMessage, signMessage } from '../src/protocol/attempt.ts';
import { cancelFilter, readFilter } from '../src/protocol/filters.ts';
import { readMessage } from '../src/protocol/message.ts';
import { dedupeKey, messageSpec } from '../src/protocol/deliveries.ts';
import { OptionHeaders } from '../src/protocol/option-headers.ts';

const now = Date.UTC(2030, 0);
const context = { guard: new DestinationGuard([]), now, latest: now };
const url = 'https://example.com/hook';

const read = (headers, rest = {}) =>
  readMessage({ destination: url, body: Buffer.from('hi'), headers: new OptionHeaders(headers), ...rest }, context);
const specOf = (headers) => messageSpec(read(headers), { url }, context);

describe('options', () => {
  test('become the fields of a delivery, in any letter case', () => {
    const spec = specOf({
      'Upstash-Method': 'put',
      'UPSTASH-DELAY': '1m30s',
      'upstash-retries': '0',
      'Upstash-Timeout': '1.5s',
      'Upstash-Label': 'a, b,,a',
      'Upstash-Flow-Control-Key': 'user/1',
      'Upstash-Flow-Control-Value': 'Parallelism=2, rate = 3, period=60s,',
      'Upstash-Redact-Fields': 'body, header[Authorization]',
      'Upstash-Forward-Authorization': 'Bearer theirs',
      'Upstash-Telemetry-Sdk': 'any',
      Authorization: 'Bearer ours',
    });
    expect(spec).toMatchObject({
      method: 'PUT',
      scheduled_at: now + 90_000,
      max_attempts: 1,
      timeout_ms: 1500,
      queue: 'qstash/flow/user/1',
      metadata: { labels: ['a', 'b'] },
      details: {
        flowLimits: { parallelism: 2, rate: 3, periodMs: 60_000 },
        redact: { body: true, headers: ['authorization'] },
      },
    });
    expect(spec.headers).toEqual({ Authorization: 'Bearer theirs' });
  });

  test('Not-Before beats Delay, also when it has passed', () => {
    const dueAt = (at) => specOf({ 'upstash-delay': '1h', 'upstash-not-before': at / 1000 }).scheduled_at;
    expect([dueAt(now + 5000), dueAt(now - 5000)]).toEqual([now + 5000, now]);
  });

  test('each callback has options of its own', () => {
    const { options } = read({
      'upstash-callback': `${url}/done`,
      'upstash-callback-retries': '1',
      'upstash-callback-forward-x-key': 'one',
      'upstash-failure-callback': `${url}/failed`,
      'upstash-failure-callback-timeout': '2s',
    });
    expect(options).toMatchObject({
      retries: 3,
      callback: { retries: 1, headers: { 'x-key': 'one' }, timeoutMs: 900_000 },
      failureCallback: { retries: 3, timeoutMs: 2000 },
    });
    expect([options.headers, options.failureCallback.headers]).toEqual([{}, {}]);
  });

  test.each([
    [{ 'upstash-retrys': '1' }, 'upstash-retrys: This option is not supported'],
    [{ 'upstash-cron': '* * * * *' }, 'upstash-cron: This option is not supported'],
    [{ 'upstash-feature-set': 'x', 'upstash-workflow-init': 'true' }, 'belongs to a workflow'],
    [{ 'upstash-callback-retries': '1' }, 'upstash-callback is missing'],
    [{ 'upstash-retries': '50' }, 'from 0 to 49'],
    [{ 'upstash-retry-delay': 'sqrt(-1)' }, 'The formula gives no number'],
    [{ 'upstash-timeout': '16m' }, 'from 1ms to 15m'],
    [{ 'upstash-not-before': String(now) }, 'Unix seconds'],
    [{ 'upstash-method': 'HEAD' }, 'takes no body'],
    [{ 'upstash-flow-control-value': 'rate=1' }, 'upstash-flow-control-key: Required'],
    [{ 'upstash-flow-control-key': 'k', 'upstash-flow-control-value': 'rate=1, burst=2' }, 'burst'],
    [{ 'upstash-flow-control-key': 'k', 'upstash-flow-control-value': 'rate=1, rate=2' }, 'each name once'],
    [{ 'upstash-redact-fields': 'url' }, 'Must list body'],
    [{ 'upstash-forward-host': 'other' }, 'belongs to the connection'],
    [{ 'upstash-forward-upstash-signature': 'x' }, 'sets it itself'],
    [{ 'upstash-forward-x': 'a\r\nb: c' }, 'line breaks'],
    [{ 'upstash-delay': '1s', 'Upstash-Delay': '2s' }, 'Given twice'],
    [{ 'upstash-failure-callback': 'https://10.0.0.1/' }, 'not a public address'],
  ])('%j is refused', (headers, problem) => {
    expect(() => read(headers)).toThrow(problem);
  });

  test.each([
    [{ destination: 'api/llm' }, 'providers are not supported'],
    [{ destination: 'https://qstash.helicone.ai/llm/v1/chat/completions' }, 'providers are not supported'],
    [{ destination: 'https://[::ffff:127.0.0.1]/' }, 'not a public address'],
    [{ destination: `${url}?qstash_token=secret` }, 'send them as headers'],
    [{ destination: `${url}?upstash-delay=1s` }, 'send them as headers'],
    [{ body: Buffer.alloc(1024 * 1024 + 1) }, 'at most 1 MiB'],
  ])('publish %# is refused', (publish, problem) => {
    expect(() => read({}, publish)).toThrow(problem);
  });

  test('any value is either taken or refused with a reason', () => {
    const names = 'method delay not-before retries retry-delay timeout label redact-fields callback flow-control-value';
    const name = fc.constantFrom(...names.split(' ').map((each) => `upstash-${each}`));
    const value = fc.oneof(fc.string(), fc.double().map(String), fc.constantFrom('rate=1', '__proto__=1', '1s', url));
    fc.assert(
      fc.property(name, value, (header, text) => {
        try {
          return specOf({ 'upstash-flow-control-key': 'k', [header]: text }).kind === 'message';
        } catch (error) {
          return error instanceof ApiError;
        }
      }),
      { seed: 9, numRuns: 2000 },
    );
  });
});

test('content is the destination, the body and the headers, in any order', () => {
  const keyOf = (headers, rest) =>
    dedupeKey(read({ 'upstash-content-based-deduplication': 'true', ...headers }, rest), { url });
  const [a, b] = [{ 'upstash-forward-a': '1' }, { 'upstash-forward-b': '2' }];
  expect(keyOf({ ...a, ...b })).toBe(keyOf({ ...b, ...a, 'upstash-delay': '1s' }));
  const others = [keyOf({}), keyOf(a), keyOf({}, { body: Buffer.from('ho') }), keyOf({}, { destination: `${url}s` })];
  expect(new Set([...others, keyOf({ 'content-type': 'text/plain' })]).size).toBe(5);
  expect(dedupeKey(read({}), { url })).toBeUndefined();
});

test('a signature holds for its key, URL and body, for five minutes', async () => {
  const receiver = new Receiver({ currentSigningKey: 'sig_ä', nextSigningKey: 'sig_b', devMode: false });
  const sign = (key, at = Date.now()) => signMessage(key, url, Buffer.from('hé'), at);
  const verify = (signature, rest) => receiver.verify({ signature, url, body: 'hé', ...rest });
  expect(await verify(sign('sig_ä'))).toBe(true);
  await expect(verify(sign('sig_c'))).rejects.toThrow('signature verification failed');
  await expect(verify(sign('sig_b'), { body: 'he' })).rejects.toThrow('body hash');
  await expect(verify(sign('sig_b'), { url: `${url}/` })).rejects.toThrow('invalid subject');
  await expect(verify(sign('sig_b', Date.now() - 301_000))).rejects.toThrow('"exp" claim');
});

test('only 489 with its header stops the retries', () => {
  const stop = { 'upstash-nonretryable-error': 'true' };
  const verdicts = [judgeMessage(204, stop), judgeMessage(404, stop), judgeMessage(489, {}), judgeMessage(489, stop)];
  expect(verdicts.map((verdict) => verdict.type)).toEqual(['success', 'retry', 'retry', 'final']);
});

test('a repeated filter means any of its values; an unknown or empty one is refused', () => {
  const filterOf = (query, body = {}) => readFilter(cancelFilter, query, body);
  expect(filterOf('', { messageIds: ['a'] })).toEqual({ messageIds: ['a'] });
  expect(() => filterOf('', { messageIds: [] })).toThrow(ApiError);
  expect(filterOf('label=a&label=b&fromDate=5')).toEqual({ label: ['a', 'b'], fromDate: 5 });
  for (const query of ['lable=a', 'label=', 'label=%00', '__proto__=a', 'fromDate=1&fromDate=2', 'toDate=soon']) {
    expect(() => filterOf(query)).toThrow(ApiError);
  }
});
