import fc from 'fast-check';
import { inCalls } from '../src/relay/send.ts';

const SORTS = {
  event: { kind: 'event', input: {} },
  plain: { kind: 'request', input: { url: 'https://example.com/' } },
  endpoint: { kind: 'request', input: { endpoint: 'partner' } },
  keyed: { kind: 'request', input: { url: 'https://example.com/', concurrency_key: 'a' } },
};
const itemsOf = (sorts) => sorts.map((sort, id) => ({ id, sort, ...SORTS[sort] }));

test('plain requests and events in turn take two calls', () => {
  const calls = inCalls(itemsOf(Array.from({ length: 500 }, (_, n) => (n % 2 ? 'event' : 'plain'))));
  expect(calls.map((call) => call.length)).toEqual([250, 250]);
});

test('each call holds one kind, and rows that may share a line keep their order', () => {
  const sorts = fc.array(fc.constantFrom(...Object.keys(SORTS)), { maxLength: 30 });
  const keepsOrder = (given) => {
    const items = itemsOf(given);
    const calls = inCalls(items);
    for (const call of calls) expect(new Set(call.map(({ kind }) => kind)).size).toBe(1);
    for (const leftOut of ['event', 'plain']) {
      const isKept = ({ sort }) => sort !== leftOut;
      expect(calls.flat().filter(isKept)).toEqual(items.filter(isKept));
    }
  };
  fc.assert(fc.property(sorts, keepsOrder), { seed: 1 });
});
