import { comparePositions } from '@sendwell/core/delivery/wakeups';
import { MIB } from '@sendwell/core/fields';
import { admit, PULL_BYTES } from '@sendwell/core/queues/admit';
import fc from 'fast-check';

const lane = fc.record({
  queue: fc.constantFrom('p', 'q', 'free'),
  room: fc.integer({ min: 1, max: 12 }),
  bytes: fc.constantFrom(0, 1, 2 * MIB, 32 * MIB),
});

const candidate = fc.record({
  lane: fc.nat(2),
  priority: fc.nat(2),
  due_at: fc.nat(50),
  concurrency_key: fc.constantFrom('', '', '', 'a', 'b'),
  bytes: fc.constantFrom(0, 0, 1000, MIB, MIB),
  has_turn: fc.constantFrom(true, true, true, false),
});

const pulls = fc.record({
  lanes: fc.tuple(lane, lane, lane),
  candidates: fc
    .array(candidate, { maxLength: 60, size: 'max' })
    .map((all) => all.map((each, id) => ({ ...each, id }))),
  allowances: fc.tuple(fc.nat(4), fc.nat(20)).map(([p, q]) => new Map(Object.entries({ p, q }))),
});

const always = (holds) =>
  fc.assert(
    fc.property(pulls, (pull) => void holds({ ...pull, ...admit(pull.lanes, pull.candidates, pull.allowances) })),
    { seed: 6, numRuns: 300 },
  );

const bytesOf = (all) => all.reduce((sum, each) => sum + each.bytes, 0);
const inLane = (all, index) => all.filter((each) => each.lane === index);

test('claims stay within rooms, allowances and bytes, give or take one payload', () => {
  always(({ lanes, allowances, claim }) => {
    lanes.forEach(({ room, bytes }, index) => {
      expect(inLane(claim, index).length).toBeLessThanOrEqual(room);
      expect(bytesOf(inLane(claim, index))).toBeLessThan(bytes === 0 ? 1 : bytes + MIB);
    });
    for (const [queue, allowance] of allowances)
      expect(claim.filter((each) => lanes[each.lane].queue === queue).length).toBeLessThanOrEqual(allowance);
    expect(bytesOf(claim)).toBeLessThan(PULL_BYTES + MIB);
  });
});

test('only what has its turn starts, one for each key, and only what must wait is parked', () => {
  always(({ claim, park }) => {
    const keys = claim.map((each) => each.concurrency_key).filter(Boolean);
    expect(new Set(keys).size).toBe(keys.length);
    expect(claim.filter((each) => !each.has_turn)).toEqual([]);
    expect(park.filter((each) => each.has_turn && !keys.includes(each.concurrency_key))).toEqual([]);
  });
});

test('nothing in a lane is passed over: what stays queued comes after all its claims, from `left` on', () => {
  always(({ lanes, candidates, claim, park, left }) => {
    const staying = candidates.filter((each) => !claim.includes(each) && !park.includes(each));
    expect(claim.length + park.length + staying.length).toBe(candidates.length);
    for (const index of lanes.keys()) {
      const [first] = inLane(staying, index).toSorted(comparePositions);
      expect(left.get(index)).toBe(first);
      if (first) expect(inLane(claim, index).filter((each) => comparePositions(each, first) > 0)).toEqual([]);
    }
  });
});

test('a light candidate is left only for want of room or allowance', () => {
  always(({ lanes, allowances, claim, left }) => {
    for (const [index, { bytes }] of left) {
      const { queue, room } = lanes[index];
      const started = claim.filter((each) => lanes[each.lane].queue === queue).length;
      expect(bytes > 0 || inLane(claim, index).length === room || started === allowances.get(queue)).toBe(true);
    }
  });
});
