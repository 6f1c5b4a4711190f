import { FairShares } from '@sendwell/core/fair-shares';
import fc from 'fast-check';

const MULTIPLES = { project: 16, tenant: 1, destination: 8 };

const holder = fc.record({
  project_id: fc.constantFrom('p', 'q'),
  tenant: fc.constantFrom(null, 'a', 'b'),
  destination: fc.constantFrom(undefined, 'x', 'y', 'z'),
});

function takeAll(shares, by) {
  const before = shares.used;
  for (let room; (room = shares.roomFor(by)) > 0;) shares.add(by, room);
  return shares.used - before;
}

test('greedy holders never take more than there is, and all of it comes back', () => {
  const property = fc.property(fc.integer({ min: 1, max: 5000 }), fc.array(holder), (total, holders) => {
    const shares = new FairShares(total, MULTIPLES);
    const atFirst = holders.map((each) => shares.roomFor(each));
    const taken = holders.map((each) => takeAll(shares, each));
    expect(shares.used).toBeLessThanOrEqual(total);
    holders.forEach((each, index) => shares.add(each, -taken[index]));
    expect([shares.used, ...holders.map((each) => shares.roomFor(each))]).toEqual([0, ...atFirst]);
  });
  fc.assert(property, { seed: 25, numRuns: 200 });
});

test('a tenant gains nothing from having many destinations', () => {
  const shares = new FairShares(2500, MULTIPLES);
  for (let index = 0; index < 100; index++) takeAll(shares, { project_id: 'p', tenant: 'a', destination: `d${index}` });
  expect(shares.used).toBeLessThan(1250);
  expect(shares.roomFor({ project_id: 'p', tenant: 'b', destination: 'x' })).toBeGreaterThan(400);
});

test('a project gains nothing from having many tenants', () => {
  const shares = new FairShares(2500, MULTIPLES);
  for (let index = 0; index < 100; index++) takeAll(shares, { project_id: 'p', tenant: `t${index}` });
  expect(shares.roomFor({ project_id: 'q' })).toBeGreaterThan(100);
});
