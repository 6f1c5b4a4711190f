import { HOUR, SECOND } from '@sendwell/core/time';
import { chooseProbe } from '@sendwell/deliverer/dispatch/choose-probe';
import { Destination } from '@sendwell/deliverer/dispatch/destination';

const fresh = () => new Destination({ project_id: 'p', origin: 'https://example.com' });
const TIMEOUT = { error: 'Timed out', isOutage: true };

function failMany(destination, count, now = 0, observation = TIMEOUT) {
  for (let index = 0; index < count; index++) destination.observe({ id: `req_${index}` }, observation, now);
  return destination;
}

/** Fills the limit, has each attempt answered, and gives the new limit. */
function roundTrip(destination, status = 200) {
  const attempts = (destination.slots = destination.limit);
  for (let index = 0; index < attempts; index++) destination.observe({ id: 'req' }, { status }, 0);
  return destination.limit;
}

test('eight different requests in a row open the circuit, and a 500 starts the count again', () => {
  const destination = failMany(failMany(fresh(), 7), 7);
  expect(destination.circuit.isOpen).toBe(false);
  destination.observe({ id: 'req_other' }, { status: 500 }, 0);
  destination.observe({ id: 'req_other' }, TIMEOUT, 0);
  expect(destination.circuit.isOpen).toBe(false);
  expect(failMany(destination, 7, 5).circuit.openedAt).toBe(5);
});

test('429, 502, 503 and 504 open it too, and no other status does', () => {
  const opening = [200, 301, 400, 401, 408, 410, 429, 500, 501, 502, 503, 504, 505].filter(
    (status) => failMany(fresh(), 8, 0, { status }).circuit.isOpen,
  );
  expect(opening).toEqual([429, 502, 503, 504]);
});

test('429s from a host that accepts other requests set a rate and leave the circuit closed', () => {
  const destination = failMany(failMany(fresh(), 40, 0, { status: 200 }), 100, 10, { status: 429 });
  expect(destination.circuit.isOpen).toBe(false);
  // The 40 that it accepted have used up nine tenths of a second at the new rate.
  expect(destination.room(890)).toBe(0);
  let started = 0;
  for (let now = 900; now < 1890; now++) {
    const room = destination.room(now);
    destination.rate.spend(room, now);
    started += room;
  }
  expect(started).toBe(45);
});

test('probes go one at a time, from two to thirty seconds apart', () => {
  const destination = failMany(fresh(), 8);
  expect(destination.probeAt).toBe(2 * SECOND);
  expect(failMany(destination, 1, HOUR).probeAt).toBe(HOUR + 30 * SECOND);
  expect(destination.circuit.openedAt).toBe(0);
  destination.slots = 1;
  expect(destination.probeAt).toBe(Infinity);
});

test('a limit grows fourfold at first, twofold after an outage, and not on 429 or when unused', () => {
  const [sound, recovered, idle] = [fresh(), failMany(fresh(), 8), Object.assign(fresh(), { slots: 1 })];
  expect([roundTrip(sound), roundTrip(sound), roundTrip(sound, 429), roundTrip(sound)]).toEqual([64, 256, 256, 512]);
  expect([recovered.limit, roundTrip(recovered), roundTrip(recovered)]).toEqual([4, 8, 16]);
  idle.observe({ id: 'req' }, { status: 200 }, 0);
  expect(idle.limit).toBe(16);
});

test('a probe goes to another route if it can, else to another URL, and never to one that is failing', () => {
  const choose = (paths, suspects) =>
    chooseProbe(
      paths.map((path) => ({ path, url: `https://h1.example:8443${path}` })),
      suspects.map((path) => `https://h1.example:8443${path}`),
    )?.path;
  expect(choose(['/slow/9?a', '/fast/8', '/slow/7'], ['/slow/1', '/slow/2'])).toBe('/fast/8');
  expect(choose(['/slow/1', '/slow/9'], ['/slow/1'])).toBe('/slow/9');
  expect(choose(['/slow', '/slow'], ['/slow'])).toBeUndefined();
});

test('three failures in a row make a destination yield to others, and one success ends that', () => {
  const destination = failMany(fresh(), 2, 0, { status: 500 });
  expect(destination.isFailing).toBe(false);
  expect(failMany(destination, 1).isFailing).toBe(true);
  expect(failMany(destination, 1, 0, { status: 204 }).isFailing).toBe(false);
});
