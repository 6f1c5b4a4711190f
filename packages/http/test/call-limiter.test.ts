import { CallLimiter } from '@sendwell/http/call-limiter';
import fc from 'fast-check';

/** The times, out of those given, at which a call is admitted. */
function admitted(calls_per_second, times) {
  let now;
  const limiter = new CallLimiter({ now: () => 0 }, () => now);
  return times.filter((time) => {
    now = time;
    try {
      limiter.admit({ id: 'project', plan: { calls_per_second } });
      return true;
    } catch {
      return false;
    }
  });
}

const limits = fc.integer({ min: 1, max: 20 });

test("no span admits more than its share and one second's burst, and a second's wait always suffices", () => {
  const callTimes = fc.array(fc.nat(3000), { maxLength: 200, size: 'max' }).map((list) => list.sort((a, b) => a - b));
  fc.assert(
    fc.property(limits, callTimes, (limit, times) => {
      const afterWait = (times.at(-1) ?? 0) + 1000;
      const passed = admitted(limit, [...times, afterWait]);
      expect(passed.at(-1)).toBe(afterWait);
      const fits = (from, to) => to - from + 1 <= limit * (1 + (passed[to] - passed[from]) / 1000) + 1e-6;
      expect(passed.every((_, to) => passed.slice(0, to).every((_, from) => fits(from, to)))).toBe(true);
    }),
    { seed: 1 },
  );
});

test('a caller that sends its whole limit once a second is never refused', () => {
  fc.assert(
    fc.property(limits, (limit) => {
      const times = [0, 1000, 2000].flatMap((time) => Array(limit).fill(time));
      expect(admitted(limit, times)).toEqual(times);
    }),
    { seed: 1 },
  );
});
