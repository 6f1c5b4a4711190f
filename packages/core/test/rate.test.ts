import { rateAllowance, rateOpensAt, spendRate, UNUSED_RATE } from '@sendwell/core/queues/rate';
import fc from 'fast-check';

const EPOCH = Date.UTC(2030, 0);
const check = (property) => fc.assert(property, { seed: 6, numRuns: 150 });

const rates = fc.record({
  limit: fc.oneof(fc.integer({ min: 1, max: 20 }), fc.integer({ min: 1, max: 2000 })),
  periodMs: fc.constantFrom(1, 100, 1000, 1500, 60_000, 3_600_000),
});

/** Callers that come after any pause, given as a share of the period, and take any share of what is allowed. */
const visits = fc.array(
  fc.record({
    pause: fc.oneof(
      fc.constant(0),
      fc.nat(100).map((n) => n / 10_000),
      fc.nat(120).map((n) => n / 100),
    ),
    appetite: fc.constantFrom(0.1, 0.5, 1, 1),
  }),
  { minLength: 50, maxLength: 200 },
);

function* play(rate, plan) {
  let [state, now] = [UNUSED_RATE, EPOCH];
  for (const { pause, appetite } of plan) {
    now += pause * rate.periodMs;
    const count = Math.ceil(rateAllowance(rate, state, now) * appetite);
    if (count > 0) state = spendRate(rate, state, count, now);
    yield { state, now, count };
  }
}

/** A deliverer with endless work, which comes back `lateMs` after the rate opens. */
function* greedily(rate, periods, lateMs) {
  let state = UNUSED_RATE;
  for (let now = EPOCH; now < EPOCH + periods * rate.periodMs; now = rateOpensAt(rate, state, now) + lateMs) {
    const count = rateAllowance(rate, state, now);
    state = spendRate(rate, state, count, now);
    yield { state, now, count };
  }
}

const startsIn = (steps, from, to) =>
  steps.reduce((sum, { now, count }) => (now >= from && now < to ? sum + count : sum), 0);

test('no window of one period holds more than the limit, even if some attempts take longer to arrive', () => {
  check(
    fc.property(rates, visits, (rate, plan) => {
      const steps = [...play(rate, plan)];
      const jitterMs = Math.min(0.029 * rate.periodMs, 999);
      return steps.every(({ now }) => startsIn(steps, now, now + rate.periodMs + jitterMs) <= rate.limit);
    }),
  );
});

test('it opens when it says, and no sooner', () => {
  check(
    fc.property(rates, visits, (rate, plan) =>
      [...play(rate, plan)].every(({ state, now }) => {
        const opensAt = rateOpensAt(rate, state, now);
        const isEarly = opensAt - 0.01 > now && rateAllowance(rate, state, opensAt - 0.01) > 0;
        return rateAllowance(rate, state, opensAt) > 0 && !isEarly;
      }),
    ),
  );
});

test('a deliverer that is up to 20 ms late still uses 95% of a rate, with a short log', () => {
  const slowEnough = rates.filter((rate) => rate.periodMs >= 1000);
  check(
    fc.property(slowEnough, fc.integer({ min: 1, max: 20 }), (rate, lateMs) => {
      const steps = [...greedily(rate, 20, lateMs)];
      expect(startsIn(steps, 0, Infinity)).toBeGreaterThanOrEqual(0.95 * 20 * rate.limit);
      expect(steps.every(({ state }) => state.starts.length <= 201)).toBe(true);
    }),
  );
});

test('starts are spread over a second, not made at once', () => {
  const times = [...greedily({ limit: 4, periodMs: 60_000 }, 2, 0)].map(({ now }) => now - EPOCH);
  expect(times.slice(0, 4)).toEqual([0, 250, 500, 750]);
  expect(times[4]).toBeGreaterThanOrEqual(60_000);
});

test('a lowered limit counts the starts already made', () => {
  const state = spendRate({ limit: 100, periodMs: 1000 }, UNUSED_RATE, 3, EPOCH);
  expect(rateOpensAt({ limit: 2, periodMs: 1000 }, state, EPOCH + 500)).toBe(EPOCH + 1030);
});
