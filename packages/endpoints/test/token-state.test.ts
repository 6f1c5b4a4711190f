import { TokenState } from '@sendwell/endpoints/rules/endpoints/token-state';
import fc from 'fast-check';

const check = (property) => fc.assert(property, { seed: 11, numRuns: 200 });
const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];

/** Sends a request after each gap, as a deliverer does. `issue(now)` gives a token and its life. */
function run(gaps, issue, serve, latency = 0) {
  const state = new TokenState();
  const world = { now: 0, asks: 0, statuses: [], mostExpiredGrants: 0 };
  function token() {
    do {
      if (!state.tokenAt(world.now)) world.now = Math.max(world.now, state.askAt);
      if (world.now < state.askAt) break;
      world.asks++;
      state.granted(...issue(world.now + latency / 2), world.now, (world.now += latency));
      world.mostExpiredGrants = Math.max(world.mostExpiredGrants, state.expiredGrants);
    } while (!state.tokenAt(world.now));
    return state.tokenAt(world.now);
  }
  gaps.forEach((gap, index) => {
    world.now += gap;
    const first = token();
    let status = serve(first, world.now, index);
    if (status !== 200 && state.refused(first, status, world.now)) {
      status = serve(token(), world.now, index);
      if (status === 200) state.resetReplacements();
    }
    world.statuses.push(status);
  });
  return world;
}

const gapsUpTo = (max) => fc.array(fc.integer({ min: 0, max }), { minLength: 100, maxLength: 300 });
/** Tokens with no stated life, each named by the time at which it was made. */
const stamped = (now) => [String(now), undefined];

test('a token that is repeated with its remaining life is never used after its end', () => {
  const servers = fc.record({ life: fc.integer({ min: 3, max: 60 }), round: fc.constantFrom(Math.floor, Math.ceil) });
  check(
    fc.property(gapsUpTo(2 * SECOND), servers, fc.nat(400), (gaps, { life, round }, latency) => {
      let endsAt = 0;
      const issue = (now) => {
        if (now >= endsAt) endsAt = now + life * SECOND;
        return [String(endsAt), round((endsAt - now) / SECOND) * SECOND];
      };
      const used = [];
      const world = run(gaps, issue, (token, now) => used.push(Number(token) - now) && 200, latency);
      expect(Math.min(...used)).toBeGreaterThan(0);
      // An attempt waits through as many, so the change of token is no failure.
      expect(world.mostExpiredGrants).toBeLessThanOrEqual(3);
    }),
  );
});

test('an API that refuses every token, or one request in three, costs a token every ten minutes', () => {
  check(
    fc.property(gapsUpTo(MINUTE), fc.constantFrom(401, 403), fc.constantFrom(1, 3), (gaps, status, every) => {
      const world = run(gaps, stamped, (_token, _now, index) => (index % every === 0 ? status : 200));
      expect(world.asks).toBeLessThanOrEqual(9 + world.now / (10 * MINUTE));
    }),
  );
});

test('a token that expires without notice fails no request, even while another path is forbidden', () => {
  const lives = fc.integer({ min: 11 * MINUTE, max: HOUR });
  check(
    fc.property(gapsUpTo(5 * MINUTE), lives, fc.constantFrom(401, 403), (gaps, life, status) => {
      const serve = (token, now, index) => (now - Number(token) > life ? status : index % 3 === 0 ? 403 : 200);
      expect(run(gaps, stamped, serve).statuses.filter((each, index) => index % 3 > 0 && each !== 200)).toEqual([]);
    }),
  );
});

test('after a failure, the token URL is left alone for its Retry-After and for at least a second', () => {
  check(
    fc.property(fc.array(fc.option(fc.nat(HOUR), { nil: undefined })), (waits) => {
      const state = new TokenState();
      for (const wait of waits) {
        const now = Math.max(0, state.askAt);
        state.failed(now, wait);
        expect(state.askAt - now).toBeGreaterThanOrEqual(Math.max(wait ?? 0, SECOND));
        expect(state.askAt - now).toBeLessThanOrEqual(Math.max(wait ?? 0, 10 * SECOND));
      }
    }),
  );
});

test('a token stays in use while its renewal fails, until it runs out', () => {
  const state = new TokenState();
  state.granted('a', HOUR, 0, 0);
  expect(state.askAt).toBe(45 * MINUTE);
  state.failed(45 * MINUTE);
  expect([state.tokenAt(53 * MINUTE), state.tokenAt(55 * MINUTE)]).toEqual(['a', undefined]);
});
