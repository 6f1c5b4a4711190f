import { excerptOf } from '@sendwell/core/delivery/excerpt';
import { backoffMs, judgeStatus, planRetry } from '@sendwell/core/delivery/retry';
import { readRetryAfter } from '@sendwell/core/delivery/retry-after';
import { MAX_CRASHES, settle } from '@sendwell/core/delivery/settle';
import fc from 'fast-check';

fc.configureGlobal({ seed: 20_270_101 });
const NOW = Date.UTC(2027, 0, 1);

test('only 408, 429 and 5xx are retried', () => {
  const types = [200, 299, 301, 400, 408, 429, 499, 500, 599, 600].map((status) => judgeStatus(status).type);
  expect(types).toEqual(['success', 'success', 'final', 'final', 'retry', 'retry', 'final', 'retry', 'retry', 'final']);
});

test('backoff lies between half and all of its ceiling', () => {
  const positive = fc.integer({ min: 1, max: 604_800_000 });
  fc.assert(
    fc.property(
      fc.nat(49),
      positive,
      positive,
      fc.double({ min: 0, max: 1, noNaN: true }),
      (attempts_made, initial, max, random) => {
        let ceiling = initial;
        for (let step = 0; step < attempts_made; step++) ceiling *= 4;
        ceiling = Math.min(ceiling, max);
        const delay = backoffMs({ attempts_made, backoff_initial_ms: initial, backoff_max_ms: max }, random);
        return Number.isInteger(delay) && delay >= ceiling / 2 && delay <= ceiling;
      },
    ),
  );
});

test.each([
  ['120', 'valid', 120_000],
  ['86401', 'capped', 86_400_000],
  ['Fri, 01 Jan 2027 00:01:00 GMT', 'valid', 60_000],
  ['Friday, 01-Jan-27 00:01:00 GMT', 'valid', 60_000],
  ['Fri Jan  1 00:01:00 2027', 'valid', 60_000],
  ['Sunday, 06-Nov-94 08:49:37 GMT', 'valid', 0],
  ['1.5', 'valid', 1500],
  ['Fri, 01 Jan 2027 00:00:10 UTC', 'valid', 10_000],
  ...['1.', '-5', '', '1e3', 'Sun, 31 Feb 2027 00:00:00 GMT', '2027-01-02T00:00:00Z'].map((text) => [
    text,
    'invalid',
    null,
  ]),
])('Retry-After "%s" is %s', (header, retry_after_status, retry_after_delay_ms) => {
  expect(readRetryAfter(header, NOW)).toMatchObject({ retry_after_status, retry_after_delay_ms });
});

describe('settle', () => {
  const report = { started_at: NOW, finished_at: NOW, response_status: 500, error: 'e', excerpt: null };
  const outcomes = fc.constantFrom(
    { type: 'succeeded', report },
    { type: 'retryable', report, retry: planRetry('http_5xx', 1000, undefined, NOW) },
    { type: 'rejected', report, reason: 'permanent-status' },
    { type: 'abandoned', reason: 'expired', message: 'm' },
    { type: 'handed-back' },
    { type: 'crashed' },
  );
  const claims = fc
    .tuple(fc.nat(3), fc.nat(3), fc.nat(MAX_CRASHES - 1), fc.constantFrom(null, NOW + 1, NOW + 9999))
    .map(([made, left, crashes, expires_at]) => ({
      revision: 0,
      attempts_made: made,
      max_attempts: made + 1 + left,
      crashes,
      expires_at,
    }));
  const current = (change) => ({ revision: 0, cancel_reason: null, due_at: NOW, ...change });
  const forAll = (check) => fc.assert(fc.property(claims, outcomes, check), { numRuns: 500 });

  test('work waits again only with budget left, and never past its expiry', () =>
    forAll((claim, outcome) => {
      const next = settle(claim, current(), outcome, NOW);
      expect(next.attempts_made).toBe(claim.attempts_made + ('report' in outcome ? 1 : 0));
      if (next.due_at === undefined) return expect(next.status === 'succeeded' || !!next.end_message).toBe(true);
      expect([
        next.attempts_made < claim.max_attempts,
        next.crashes < MAX_CRASHES,
        next.due_at <= (claim.expires_at ?? Infinity),
      ]).toEqual([true, true, true]);
    }));

  test.each(['handed-back', 'crashed'])('work that is %s stays due after the clock was set back', (type) => {
    const claim = { revision: 0, attempts_made: 0, max_attempts: 1, crashes: 0, expires_at: null };
    expect(settle(claim, current(), { type }, NOW - 3_600_000)).toMatchObject({ status: 'queued', due_at: NOW });
  });

  test('a refreshed payload always runs, with a fresh budget', () =>
    forAll((claim, outcome) => {
      expect(settle(claim, current({ revision: 1 }), outcome, NOW)).toMatchObject({
        status: 'queued',
        attempts_made: 0,
        crashes: 0,
      });
    }));

  test('a cancel ends it, and a success still counts', () =>
    forAll((claim, outcome) => {
      const { status } = settle(claim, current({ cancel_reason: 'cancelled-by-admin' }), outcome, NOW);
      expect(status).toBe(outcome.type === 'succeeded' ? 'succeeded' : 'cancelled');
    }));
});

test('an excerpt is bounded and storable, and shows no part of a secret wherever it is cut', () => {
  const secret = 'QZ/QZ"QZ+QZQZ';
  const filler = fc
    .uint8Array({ maxLength: 80 })
    .map((bytes) => Buffer.from(bytes.filter((byte) => !'QZ'.includes(String.fromCharCode(byte)))));
  const echo = fc.constantFrom(secret, JSON.stringify(secret), encodeURIComponent(secret));
  fc.assert(
    fc.property(filler, echo, filler, fc.integer({ min: 1, max: 100 }), (before, text, after, max) => {
      const excerpt = excerptOf(Buffer.concat([before, Buffer.from(text), after]), [`Bearer ${secret}`], max);
      return Buffer.byteLength(excerpt) <= max && !/[QZ\0]|\p{Surrogate}/u.test(excerpt);
    }),
  );
});
