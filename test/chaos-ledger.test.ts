import { Ledger } from '../bench/chaos/ledger.ts';

/** The verdict on one accepted order, given its arrivals as `[attempt, time, id]`. */
function verdict(order, arrivals, prepare = () => {}) {
  const ledger = new Ledger();
  const entry = ledger.open(order);
  ledger.acknowledge(entry, 'a');
  entry.arrivals = arrivals.map(([attempt, at, id = 'a']) => ({ attempt, at, id }));
  entry.delivered = arrivals.some(([attempt]) => attempt > (order.failures ?? 0));
  prepare(ledger);
  const { counts, breaches } = ledger.close();
  return [...['lost', 'early', 'duplicated'].filter((name) => counts[name] > 0), ...breaches.map(() => 'breach')].join(
    ' ',
  );
}

test('the ledger of the chaos run tells each way of going wrong from a sound delivery', () => {
  const excuse = (ledger) => ledger.excuse(['a']);
  const retried = (at) => [
    [1, 0],
    [2, at],
  ];
  expect(verdict({ notBefore: 5 }, [[1, 5]])).toBe('');
  expect(verdict({ notBefore: 5 }, [[1, 4]])).toBe('early');
  expect(verdict({}, [])).toBe('lost');
  expect(verdict({ replaceable: true }, [])).toBe('');
  expect(verdict({ failures: 1 }, [[1, 0]])).toBe('lost');
  expect(verdict({ failures: 1 }, retried(1000))).toBe('');
  expect(verdict({ failures: 1 }, retried(999))).toBe('early');
  expect(verdict({}, retried(1000))).toBe('duplicated breach');
  expect(verdict({}, retried(1000), excuse)).toBe('duplicated');
  expect(verdict({}, [[1, 0, 'b']], excuse)).toBe('breach');
  expect(verdict({}, [[1, 0]], (ledger) => ledger.overlap('a', 'b'))).toBe('breach');
});
