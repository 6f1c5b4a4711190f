import { MIB } from '@sendwell/core/bytes';

import { BYTE_BUDGET, Capacity, MODEST_BYTES, newcomer } from '@sendwell/deliverer/dispatch/capacity';
import fc from 'fast-check';

const check = (property) => fc.assert(property, { seed: 6, numRuns: 200 });

let serial = 0;
const destination = (trust, project_id = 'p', tenant?) => ({
  ...newcomer({ project_id, tenant }, trust),
  destination: `d${serial++}`,
});
const shareFor = (to) => ({
  destination: to,
  unproven: to.trust === 'responsive' ? undefined : { slots: 0, bytes: 0 },
});

function takeAll(capacity, to) {
  for (let room; (room = capacity.roomFor(to)) > 0;) capacity.add(shareFor(to), room, 0);
  return to.slots;
}

function takeAllBytes(capacity, to) {
  while (capacity.admitsPayload(to, MIB)) capacity.add(shareFor(to), 0, MIB);
}

const trust = fc.constantFrom('untried', 'responsive', 'unresponsive');

test('whatever is taken and given back, slots and bytes stay within their bounds and all return', () => {
  const moves = fc.array(fc.tuple(fc.nat(11), fc.integer({ min: 1, max: 128 }), fc.nat(3), trust), {
    maxLength: 400,
    size: 'max',
  });
  check(
    fc.property(fc.integer({ min: 1, max: 600 }), moves, (total, plan) => {
      const capacity = new Capacity(total);
      const all = Array.from({ length: 12 }, (_, index) =>
        destination('untried', `p${index % 3}`, ['', 'a'][index % 2]),
      );
      const held = [];
      const giveBack = ([grant, count, bytes]) => capacity.add(grant, -count, -bytes);
      for (const [index, wanted, dice, newTrust] of plan) {
        const to = Object.assign(all[index], { trust: newTrust });
        if (dice === 0 && held.length > 0) giveBack(held.shift());
        held.push([shareFor(to), Math.min(wanted, capacity.roomFor(to)), capacity.admitsPayload(to, MIB) ? MIB : 0]);
        capacity.add(...held.at(-1));
        if (capacity.used > total || all.reduce((sum, each) => sum + each.bytes, 0) > BYTE_BUDGET) return false;
      }
      held.forEach(giveBack);
      const fresh = new Capacity(total);
      const offered = (from) => all.map((each) => [from.roomFor(each), from.bytesFor(each)]);
      expect(offered(capacity)).toEqual(offered(fresh));
    }),
  );
});

test('however many destinations hang, healthy ones and new ones of other projects find room', () => {
  check(
    fc.property(fc.integer({ min: 100, max: 2500 }), fc.constantFrom('untried', 'unresponsive'), (total, state) => {
      const capacity = new Capacity(total);
      for (let count = 0; count < total; count++) takeAll(capacity, destination(state));
      expect(capacity.roomFor(destination('responsive'))).toBeGreaterThan(total / 12);
      expect(capacity.roomFor(destination('untried', 'other'))).toBe(1);
    }),
  );
});

test('one healthy destination gets 2,000 of the default slots, and leaves some', () => {
  const capacity = new Capacity(2500);
  expect(takeAll(capacity, destination('responsive'))).toBeGreaterThanOrEqual(2000);
  expect(capacity.roomFor(destination('responsive'))).toBeGreaterThan(200);
  expect(capacity.roomFor(destination('responsive', 'other'))).toBeGreaterThan(200);
  expect(capacity.roomFor(destination('untried', 'other'))).toBe(32);
});

test('once many attempts are unproven, a further untried destination gets one', () => {
  const capacity = new Capacity(2500);
  expect([1, 2, 3].map(() => takeAll(capacity, destination('untried')))).toEqual([32, 1, 1]);
});

test("large payloads to a healthy destination do not shut out an untried one's, nor the other way round", () => {
  const capacity = new Capacity(2500);
  takeAllBytes(capacity, destination('responsive'));
  expect(capacity.admitsPayload(destination('untried'), MIB)).toBe(true);
  const alone = new Capacity(2500);
  for (let count = 0; count < 200; count++) takeAllBytes(alone, destination('untried'));
  expect(alone.admitsPayload(destination('responsive'), MIB)).toBe(true);
});

test("a lone tenant's endpoint gets 2,000 of the default slots too", () => {
  expect(takeAll(new Capacity(2500), destination('responsive', 'p', 'a'))).toBeGreaterThanOrEqual(2000);
});

test('however many tenants hold large payloads, a modest one finds room, even in their project', () => {
  const capacity = new Capacity(2500);
  for (let index = 0; index < 500; index++) takeAllBytes(capacity, destination('responsive', 'p', `t${index}`));
  for (const state of ['responsive', 'untried'])
    expect(capacity.admitsPayload(destination(state, 'p', 'other'), MODEST_BYTES)).toBe(true);
});

test("hosts that hang leave room for another project's probe", () => {
  const capacity = new Capacity(2500);
  for (let index = 0; index < 2500; index++) takeAll(capacity, destination('untried', 'p', `t${index >> 4}`));
  expect(capacity.hasRoomForProbe(destination('unresponsive', 'other'))).toBe(true);
});
