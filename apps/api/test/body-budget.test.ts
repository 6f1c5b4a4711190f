import { BodyBudget } from '@sendwell/api/http/body-budget';

const MIB = 2 ** 20;

test("one caller's calls cannot use up those of another", () => {
  const budget = new BodyBudget();
  const shares = Array.from({ length: 2000 }, () => budget.open('busy'));
  expect(() => budget.open('busy')).toThrow('more work than it can take');
  budget.close(budget.open('other'));
  budget.close(shares[0]);
  expect(() => budget.open('busy')).not.toThrow();
});

test('bytes that arrive unannounced are bounded, and leave room for a light caller', async () => {
  const budget = new BodyBudget();
  const grow = (caller, bytes) => budget.grow(budget.open(caller), bytes)?.code;
  expect([grow('a', 16 * MIB), grow('b', 16 * MIB), grow('c', 4 * MIB)]).toEqual([undefined, undefined, undefined]);
  expect(grow('a', 1)).toBe('service_unavailable');
  await budget.reserve(budget.open('d'), 2 * MIB);
  expect(['e', 'f', 'g'].map((caller) => grow(caller, 2 * MIB))).toEqual([undefined, undefined, 'service_unavailable']);
});

test('room goes first to the caller that holds least', async () => {
  const budget = new BodyBudget();
  const admitted = [];
  const shares = ['busy', 'busy', 'busy', 'other'].map((caller) => budget.open(caller));
  const reserved = shares.map((share, index) => budget.reserve(share, 12 * MIB).then(() => admitted.push(index)));
  budget.close(shares[0]);
  await reserved[3];
  expect(admitted).toEqual([0, 1, 3]);
  budget.close(shares[1]);
  await reserved[2];
});
