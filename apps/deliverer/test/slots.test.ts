import { MIB } from '@sendwell/core/fields';
import { Destination } from '@sendwell/deliverer/gate/destination';
import { BYTE_BUDGET, Slots } from '@sendwell/deliverer/gate/slots';
import fc from 'fast-check';

const check = (property) => fc.assert(property, { seed: 6, numRuns: 200 });

const destination = (health, project = 'p') =>
  Object.assign(new Destination(project, 'https://example.com'), { health });
const grantFor = (to) => ({ destination: to, doubtful: to.health !== 'answering' });

function takeAll(slots, to) {
  for (let room; (room = slots.roomFor(to)) > 0;) slots.add(grantFor(to), room, 0);
  return to.slots;
}

function takeAllBytes(slots, to) {
  while (slots.bytesFor(to) > 0) slots.add(grantFor(to), 0, MIB);
}

const health = fc.constantFrom('untried', 'answering', 'failing');

test('whatever is taken and given back, slots and bytes stay within their bounds and all return', () => {
  const moves = fc.array(fc.tuple(fc.nat(11), fc.integer({ min: 1, max: 128 }), fc.nat(3), health), {
    maxLength: 400,
    size: 'max',
  });
  check(
    fc.property(fc.integer({ min: 1, max: 600 }), moves, (total, plan) => {
      const slots = new Slots(total);
      const all = Array.from({ length: 12 }, (_, index) => destination('untried', `p${index % 3}`));
      const held = [];
      const giveBack = ([grant, count, bytes]) => slots.add(grant, -count, -bytes);
      for (const [index, wanted, dice, newHealth] of plan) {
        const to = Object.assign(all[index], { health: newHealth });
        if (dice === 0 && held.length > 0) giveBack(held.shift());
        held.push([grantFor(to), Math.min(wanted, slots.roomFor(to)), slots.bytesFor(to) > 0 ? MIB : 0]);
        slots.add(...held.at(-1));
        if (slots.used > total || all.reduce((sum, each) => sum + each.bytes, 0) > BYTE_BUDGET) return false;
      }
      held.forEach(giveBack);
      const fresh = new Slots(total);
      const offered = (from) => all.map((each) => [from.roomFor(each), from.bytesFor(each)]);
      expect(offered(slots)).toEqual(offered(fresh));
    }),
  );
});

test('however many destinations hang, healthy ones and new ones of other projects find room', () => {
  check(
    fc.property(fc.integer({ min: 100, max: 2500 }), fc.constantFrom('untried', 'failing'), (total, state) => {
      const slots = new Slots(total);
      for (let count = 0; count < total; count++) takeAll(slots, destination(state));
      expect(slots.roomFor(destination('answering'))).toBeGreaterThan(total / 12);
      expect(slots.roomFor(destination('untried', 'other'))).toBe(1);
    }),
  );
});

test('one healthy destination gets 2,000 of the default slots, and leaves some', () => {
  const slots = new Slots(2500);
  expect(takeAll(slots, destination('answering'))).toBeGreaterThanOrEqual(2000);
  expect(slots.roomFor(destination('answering'))).toBeGreaterThan(200);
  expect(slots.roomFor(destination('answering', 'other'))).toBeGreaterThan(200);
  expect(slots.roomFor(destination('untried', 'other'))).toBe(32);
});

test('once many attempts are in doubt, a further untried destination gets one', () => {
  const slots = new Slots(2500);
  expect([1, 2, 3].map(() => takeAll(slots, destination('untried')))).toEqual([32, 1, 1]);
});

test("large payloads to a healthy destination do not shut out an untried one's, nor the other way round", () => {
  const slots = new Slots(2500);
  takeAllBytes(slots, destination('answering'));
  expect(slots.bytesFor(destination('untried'))).toBeGreaterThan(0);
  const alone = new Slots(2500);
  for (let count = 0; count < 200; count++) takeAllBytes(alone, destination('untried'));
  expect(alone.bytesFor(destination('answering'))).toBeGreaterThan(0);
});
