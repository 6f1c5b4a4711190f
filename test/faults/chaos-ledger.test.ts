import { SteppingClock } from '../../bench/chaos/clock.ts';
import { Ledger } from '../../bench/chaos/ledger.ts';
import { Spells } from '../../bench/chaos/spells.ts';
import { TokenIssuer } from '../../bench/chaos/token-issuer.ts';

const newClock = () => new SteppingClock({ query: async () => [] });

/** The verdict on one accepted order, given its arrivals as `[attempt, time, id]`. */
function verdict(order, arrivals, prepare = () => {}) {
  const ledger = new Ledger();
  const entry = ledger.open(order);
  ledger.acknowledge(entry, 'a');
  entry.arrivals = arrivals.map(([attempt, at, id = 'a']) => ({ attempt, at, id }));
  entry.delivered = arrivals.some(([attempt]) => attempt > (order.failures ?? 0));
  prepare(ledger);
  const { counts, breaches } = ledger.close(newClock());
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
  const overlap = (ledger) => ledger.overlap({ name: 'q', atOnce: 2 }, ['a', 'b', 'c']);
  expect(verdict({}, [[1, 0]], overlap)).toBe('breach');
  expect(verdict({}, [[1, 0]], (ledger) => [overlap(ledger), excuse(ledger)])).toBe('');
});

test('it finds a rate that was exceeded', () => {
  function breachesOf(delays) {
    const [ledger, rate] = [new Ledger(), { queue: 'q', perSecond: 2 }];
    const entries = delays.map(() => ledger.open({ rate }));
    entries.forEach((entry, n) =>
      ledger.arrive(entry, { id: `${n}`, attempt: 1, at: entries[0].openedAt + delays[n] }),
    );
    return ledger.close(newClock()).breaches;
  }
  expect(breachesOf([900, 900, 1900, 1900])).toEqual([]);
  expect(breachesOf([900, 900, 999])).toEqual([expect.stringContaining('q exceeded its rate')]);
});

test('it finds a broken order, even if the clock was set back', async () => {
  const [ledger, clock] = [new Ledger(), newClock()];
  ledger.arrive(ledger.open({ follows: ledger.open() }), { id: 'b', attempt: 1, at: Date.now() });
  await clock.step(-1000);
  expect(ledger.close(clock).breaches).toEqual([expect.stringContaining('in an ordered queue')]);
});

test('the token server repeats a token down to a life of 0, and then knows it no more', () => {
  let now = 0;
  const issuer = new TokenIssuer(2000, () => now);
  const { access_token } = issuer.repeat();
  now = 1001;
  expect(issuer.repeat()).toEqual({ access_token, expires_in: 0 });
  expect(issuer.accepts(access_token)).toBe(true);
  now = 2000;
  expect(issuer.accepts(access_token)).toBe(false);
  expect(issuer.repeat().access_token).not.toBe(access_token);
});

test('a spell of trouble returns only once the work that it held up has arrived', () => {
  const spells = new Spells(10);
  expect([0, 9, 10, 500].map((now) => spells.strike([{ openedAt: 0 }], now))).toEqual([true, true, false, false]);
  expect(spells.strike([{ openedAt: 400 }], 500)).toBe(true);
  spells.end();
  expect(spells.strike([], 501)).toBe(false);
});
