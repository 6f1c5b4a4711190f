import { HOUR, SECOND } from '@sendwell/core/time';
import { Destination } from '@sendwell/deliverer/gate/destination';

const fresh = () => new Destination('p', 'https://example.com');

function failMany(destination, count, now = 0) {
  for (let index = 0; index < count; index++) destination.failed(`req_${index}`, now);
  return destination;
}

/** Fills the limit, has each attempt answered, and gives the new limit. */
function roundTrip(destination, status = 200) {
  const attempts = (destination.slots = destination.limit);
  for (let index = 0; index < attempts; index++) destination.answered(status);
  return destination.limit;
}

test('eight different requests in a row open the breaker, and any response starts the count again', () => {
  const destination = failMany(fresh(), 7);
  failMany(destination, 7);
  expect(destination.heldSince).toBeUndefined();
  destination.answered(500);
  destination.failed('req_other', 0);
  expect(destination.heldSince).toBeUndefined();
  expect(failMany(destination, 7, 5).heldSince).toBe(5);
});

test('probes go one at a time, from one to thirty seconds apart', () => {
  const destination = failMany(fresh(), 8);
  expect([SECOND - 1, SECOND].map((now) => destination.mayProbe(now))).toEqual([false, true]);
  destination.failed('req_probe', HOUR);
  expect([29, 30].map((seconds) => destination.mayProbe(HOUR + seconds * SECOND))).toEqual([false, true]);
  expect(destination.heldSince).toBe(0);
  destination.slots = 1;
  expect(destination.mayProbe(2 * HOUR)).toBe(false);
});

test('a limit grows fourfold at first, twofold after an outage, and not on 429 or when unused', () => {
  const [sound, recovered, idle] = [fresh(), failMany(fresh(), 8), Object.assign(fresh(), { slots: 1 })];
  expect([roundTrip(sound), roundTrip(sound), roundTrip(sound, 429), roundTrip(sound)]).toEqual([64, 256, 256, 512]);
  expect([recovered.limit, roundTrip(recovered), roundTrip(recovered)]).toEqual([4, 8, 16]);
  idle.answered(200);
  expect(idle.limit).toBe(16);
});
