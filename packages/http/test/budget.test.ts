import { Budget, MODEST_BYTES, SMALL_BYTES } from '@sendwell/http/budget';
import fc from 'fast-check';

const MIB = 2 ** 20;
const TOTAL = 24 * MIB;
const of = (project_id, tenant?) => ({ project_id, tenant });

beforeAll(() => jest.useFakeTimers());
afterAll(() => jest.useRealTimers());

/** Opens calls of this size until one would have to wait. */
function fill(budget, holder, bytes) {
  for (const shares = []; ;) {
    const share = budget.open(holder);
    if (!budget.tryGrow(share, bytes)) return shares;
    shares.push(share);
  }
}

test.each([
  ['project', of('busy'), of('other'), 2000],
  ['tenant', of('p', 'busy'), of('p', 'other'), 1000],
])("one %s's calls cannot use up those of another", (_, busy, other, most) => {
  const budget = new Budget();
  const shares = Array.from({ length: most }, () => budget.open(busy));
  expect(() => budget.open(busy)).toThrow('more work than it can take');
  budget.close(budget.open(other));
  budget.close(shares[0]);
  expect(() => budget.open(busy)).not.toThrow();
});

test("large calls leave room for their project's modest ones, and for other projects", () => {
  const budget = new Budget();
  fill(budget, of('busy'), MIB);
  expect(budget.tryGrow(budget.open(of('busy')), MODEST_BYTES)).toBe(true);
  fill(budget, of('busy'), MODEST_BYTES);
  expect(budget.tryGrow(budget.open(of('other')), 2 * MIB)).toBe(true);
});

test('a tenant leaves room for other tenants and for the operator', () => {
  const budget = new Budget();
  for (const bytes of [MIB, 2 * SMALL_BYTES]) fill(budget, of('p', 'busy'), bytes);
  expect([of('p', 'other'), of('p')].map((each) => budget.tryGrow(budget.open(each), 2 * MIB))).toEqual([true, true]);
});

test('a small call never waits, and a larger one gets a 503 after 3 s', async () => {
  const budget = new Budget();
  const hog = budget.open(of('other'));
  budget.resize(hog, 2 * TOTAL);
  expect(budget.tryGrow(budget.open(of('p')), SMALL_BYTES)).toBe(true);
  const waited = budget.grow(budget.open(of('p')), SMALL_BYTES + 1).catch(({ code }) => code);
  expect(budget.isInTheWay(hog)).toBe(true);
  await jest.advanceTimersByTimeAsync(3000);
  expect(await waited).toBe('service_unavailable');
  expect(budget.isInTheWay(hog)).toBe(false);
});

test('calls that are larger than any share go one at a time, and projects take turns', async () => {
  const budget = new Budget();
  const order = [];
  await Promise.all(
    ['busy', 'busy', 'busy', 'busy', 'other'].map(async (name) => {
      const share = budget.open(of(name));
      await budget.grow(share, 2 * TOTAL);
      order.push(name);
      budget.close(share);
    }),
  );
  expect(order).toEqual(['busy', 'busy', 'other', 'busy', 'busy']);
});

test('however calls grow, all but one stay within the budget, none is stuck, and all room comes back', async () => {
  const size = fc.oneof(fc.nat(MODEST_BYTES), fc.nat(8 * MIB), fc.nat(2 * TOTAL));
  const call = fc.record({
    holder: fc.constantFrom(of('a'), of('a', 'x'), of('a', 'y'), of('b'), of('c', 'x')),
    steps: fc.array(size, { minLength: 1, maxLength: 4 }),
  });
  const roomWhenIdle = fill(new Budget(), of('a', 'x'), MIB).length;
  await fc.assert(
    fc.asyncProperty(fc.array(call, { maxLength: 40, size: 'max' }), async (calls) => {
      const budget = new Budget();
      const shares = calls.map(({ holder }) => budget.open(holder));
      let mostHeld = 0;
      // Time stands still, so a call that is stuck never ends.
      await Promise.all(
        calls.map(async ({ steps }, index) => {
          for (const bytes of steps) {
            await budget.grow(shares[index], bytes);
            const held = shares.map((share) => Math.max(0, share.bytes - SMALL_BYTES));
            mostHeld = Math.max(mostHeld, held.reduce((sum, each) => sum + each) - Math.max(...held));
          }
          budget.close(shares[index]);
        }),
      );
      expect(mostHeld).toBeLessThanOrEqual(TOTAL);
      expect(fill(budget, of('a', 'x'), MIB)).toHaveLength(roomWhenIdle);
    }),
    { seed: 1 },
  );
});
