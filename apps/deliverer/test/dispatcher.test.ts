import { KB, MIB } from '@sendwell/core/bytes';
import { HOUR, MINUTE, SECOND } from '@sendwell/core/time';
import { BYTE_BUDGET, Capacity, newcomer } from '@sendwell/deliverer/dispatch/capacity';
import { seeded, simulate, upTo } from './simulation.ts';

const quickly = () => ({ ms: 5, status: 200 });
const hanging = { ms: 15 * MINUTE };
const startOf = (world, row) => world.starts.find((start) => start.row === row)?.at ?? Infinity;

function fullestWindow(times, windowMs) {
  let first = 0;
  return Math.max(
    0,
    ...times.map((at, index) => {
      while (at - times[first] >= windowMs) first++;
      return index - first + 1;
    }),
  );
}

test.each(upTo(Number(process.env.SIMULATION_SEEDS ?? 20)))(
  'with random projects, tenants, sizes, limits, keys and failing hosts, all work ends within its limits (seed %i)',
  (seed) => {
    const random = seeded(seed + 1);
    const below = (limit) => Math.floor(random() * limit);
    const pick = (items) => items[below(items.length)];
    const outages = upTo(6).map(() => ({
      until: below(40) * SECOND,
      ...pick([{ ms: 3000 }, { ms: 2, status: 503 }, { ms: 2, status: 429 }, { ms: 9, status: 500 }, quickly()]),
    }));
    const respond = (row, now) =>
      now < outages[row.origin].until ? outages[row.origin] : { ms: below(30), status: 200 };
    const slots = pick([1, 3, 20, 200, 2500]);
    const [deliverers, failFetches, maxUntried] = [1 + below(3), pick([0, 0.05]), pick([1, 2, undefined])];
    const world = simulate({ random, respond, slots, deliverers, failFetches, maxUntried });

    const queues = upTo(8).map((n) => ({ project_id: `p${n % 3}`, queue: `q${n}` }));
    const rates = new Map();
    for (const id of queues) {
      const rate = pick([null, null, { limit: 1 + below(20), periodMs: pick([200, 1000]) }]);
      const limits = { rate, parallelism: pick([null, null, 1, 4]), paused: below(5) === 0 };
      if (rate) rates.set(id.queue, rate);
      if (rate || limits.parallelism || limits.paused) world.setLimits(id, limits);
      if (limits.paused) world.at(below(20) * SECOND, () => world.setLimits(id, { paused: false }));
    }
    let accepted = 0;
    for (let batch = 0; batch < 25; batch++) {
      const rows = upTo(1 + below(20))
        .map(() => below(6))
        .map((origin) => ({
          ...pick(queues),
          origin,
          tenant: [undefined, 'a', 'b'][origin % 3],
          bytes: pick([0, 0, 100 * KB, MIB, 10 * MIB]),
          priority: pick([0, 0, 0, 5, -5]),
          key: pick([undefined, undefined, undefined, 'a', 'b']),
        }));
      accepted += rows.length;
      world.at(below(30 * SECOND), () => world.accept(rows));
    }
    // This ends before a full queue's routine check, which must not be what finishes the work.
    const progress = [];
    for (let time = 0; world.succeeded < accepted && time < HOUR;) {
      world.runUntil((time += 45 * SECOND));
      // The last stretch may hold only the end of an attempt. Every other must start one.
      if (world.succeeded < accepted) progress.push(world.starts.length);
    }
    expect(world.succeeded).toBe(accepted);
    expect(new Set(progress).size).toBe(progress.length);
    expect(world.peakSlots).toBeLessThanOrEqual(slots);
    expect(world.peakBytes).toBeLessThanOrEqual(BYTE_BUDGET + 16 * MIB);
    for (const [queue, { limit, periodMs }] of rates) {
      const times = world.starts.filter(({ row }) => row.queue === queue).map(({ at }) => at);
      expect(fullestWindow(times, periodMs)).toBeLessThanOrEqual(limit);
    }

    // Once all is done, everything is given back and nothing more is asked.
    world.runUntil(world.now + 2 * MINUTE);
    const { fetches, scans } = world;
    world.runUntil(world.now + HOUR);
    expect(world).toMatchObject({ fetches, scans });
    const bytesOf = (capacity) => capacity.bytesFor(newcomer({ project_id: 'p0' }, 'untried'));
    for (const { dispatcher } of world.nodes) {
      expect([dispatcher.capacity.used, dispatcher.pendingWakeups()]).toEqual([0, []]);
      expect(bytesOf(dispatcher.capacity)).toBe(bytesOf(new Capacity(slots)));
    }
  },
);

const WIDE = {
  'limited queues to one host': (n) => ({ queue: `q${n}`, limits: { parallelism: 1 } }),
  'hosts of one limited queue': (n) => ({ origin: `h${n}`, limits: { parallelism: 5 } }),
  hosts: (n) => ({ origin: `h${n}` }),
  projects: (n) => ({ project_id: `p${n}` }),
  tenants: (n) => ({ queue: `e${n}`, origin: `e${n}`, tenant: `t${n}` }),
  'tenants with large payloads': (n) => ({ queue: `e${n}`, origin: `e${n}`, tenant: `t${n}`, bytes: 4 * MIB }),
  keys: (n) => ({ key: `k${n}` }),
};

test.each(Object.keys(WIDE))('the work for one delivery does not grow with the number of %s', (name) => {
  const stepsForEach = (count) => {
    const world = simulate({ random: seeded(1), respond: quickly, slots: 50 });
    const rows = upTo(count).map((n) => ({ project_id: 'p', queue: 'q', ...WIDE[name](n) }));
    for (const row of rows) if (row.limits) Object.assign(world.store.limitsOf(row), row.limits, { generation: 1 });
    world.accept(rows);
    world.runUntil(MINUTE);
    expect(world.succeeded).toBe(count);
    return world.nodes[0].dispatcher.ready.steps / count;
  };
  expect(stepsForEach(1000)).toBeLessThan(stepsForEach(100) * 1.5 + 1);
});

describe.each([
  ['hosts', (n) => ({ origin: `h${n}` })],
  ['endpoints', (n) => ({ queue: `endpoint/${n}`, origin: `endpoint/${n}` })],
])('with more new %s than a deliverer holds', (_name, rowOf) => {
  const start = (options) => simulate({ random: seeded(1), respond: quickly, slots: 10, maxUntried: 20, ...options });

  test('it keeps few lanes, and all the work goes out once', () => {
    const world = start({ failFetches: 0.05 });
    world.accept(upTo(1000).map(rowOf));
    let mostLanes = 0;
    while (world.succeeded < 1000 && world.now < MINUTE) {
      mostLanes = Math.max(mostLanes, world.nodes[0].dispatcher.pendingWakeups().length);
      world.runUntil(world.now + 1);
    }
    expect([world.succeeded, world.starts.length]).toEqual([1000, 1000]);
    expect(mostLanes).toBeLessThan(50);
  });

  test('work that was left out is not starved by what keeps arriving', () => {
    const world = start({ respond: () => ({ ms: 100, status: 200 }) });
    const first = world.accept(upTo(100).map(rowOf));
    for (const tick of upTo(1000)) world.at(tick * 10, () => world.accept([rowOf(`z${tick}`)]));
    world.runUntil(10 * SECOND);
    expect(world.succeeded).toBeLessThan(1000);
    expect(Math.max(...first.map((row) => startOf(world, row)))).toBeLessThan(5 * SECOND);
  });

  test("another queue's new destination does not wait for them", () => {
    const world = start({ respond: () => ({ ms: 10, status: 200 }) });
    world.accept(upTo(1000).map(rowOf));
    world.runUntil(100);
    const [lone] = world.accept([{ queue: 'payments', origin: 'bank' }]);
    world.runUntil(SECOND);
    expect(startOf(world, lone) - lone.acceptedAt).toBeLessThan(50);
  });

  test('a deliverer that stops passes on what it had left out', () => {
    const [stopping, other] = [start(), start()];
    const rows = stopping.accept(upTo(100).map(rowOf));
    for (const row of rows) other.store.enqueue(row);
    const pending = stopping.nodes[0].dispatcher.pendingWakeups();
    other.wake(pending.filter((wakeup) => wakeup.overflows));
    other.runUntil(MINUTE);
    expect(other.succeeded).toBe(100);
  });
});

test('queues that wait for their rates cause no fetch until a rate opens', () => {
  const world = simulate({ random: seeded(1), respond: quickly });
  const queues = upTo(500).map((n) => ({ project_id: 'p', queue: `q${n}` }));
  for (const id of queues) world.setLimits(id, { rate: { limit: 1, periodMs: HOUR } });
  world.accept([...queues, ...queues]);
  world.runUntil(MINUTE);
  const { eventCount, succeeded } = world;
  world.runUntil(HOUR);
  expect([succeeded, world.eventCount]).toEqual([500, eventCount]);
  world.runUntil(HOUR + MINUTE);
  expect(world.succeeded).toBe(1000);
});

test.each([
  ['a backlog', () => ({ origin: 'busy' })],
  ['many queues', (n) => ({ origin: 'busy', queue: `q${n}` })],
  ['hosts that hang', (n) => ({ origin: `hangs${n}` })],
])('a lone request does not wait behind %s, in its own project or another', (_name, rowOf) => {
  const respond = ({ origin }) => (origin.startsWith('hangs') ? hanging : { ms: 200, status: 200 });
  const world = simulate({ random: seeded(1), respond, slots: 100 });
  world.accept([{ origin: 'known', queue: 'own' }]);
  world.runUntil(SECOND);
  world.accept(upTo(1000).map(rowOf));
  world.runUntil(2 * SECOND);
  const lone = world.accept([{ project_id: 'other' }, { origin: 'known', queue: 'own' }]);
  world.runUntil(3 * SECOND);
  for (const row of lone) expect(startOf(world, row) - row.acceptedAt).toBeLessThan(20);
});

test("a queue's limits go to its best request, whatever the destination", () => {
  const world = simulate({ random: seeded(1), respond: quickly });
  const id = { project_id: 'p', queue: 'q' };
  world.setLimits(id, { parallelism: 1, paused: true });
  const random = seeded(2);
  world.accept(upTo(200).map((n) => ({ origin: `h${n % 30}`, priority: Math.floor(random() * 100) })));
  world.at(SECOND, () => world.setLimits(id, { paused: false }));
  world.runUntil(MINUTE);
  const priorities = world.starts.map(({ row }) => row.priority);
  expect(priorities).toHaveLength(200);
  expect(priorities).toEqual(priorities.toSorted((a, b) => b - a));
});

test.each([0, 500, 5 * SECOND, 10 * MINUTE])(
  'a request to /fast gets past 40 that have hung on /slow for %i ms',
  (gap) => {
    const respond = ({ url }) => (url === '/slow' ? { ms: 30 * SECOND } : quickly());
    const world = simulate({ random: seeded(1), respond });
    world.accept(upTo(40).map(() => ({ url: '/slow' })));
    world.runUntil(gap);
    const fast = world.accept(upTo(3).map(() => ({ url: '/fast' })));
    world.runUntil(gap + 3 * SECOND);
    expect(fast.map((row) => startOf(world, row) < Infinity)).toEqual([true, true, true]);
  },
);

test('a host that answers 429 to everything gets at most one probe every 2 s, however much arrives', () => {
  const world = simulate({ random: seeded(1), respond: () => ({ ms: 2, status: 429 }) });
  for (const tick of upTo(600))
    world.at(tick * 100, () => world.accept(upTo(10).map((n) => ({ url: `/${tick}/${n}`, queue: `q${n}` }))));
  world.runUntil(MINUTE);
  const probes = world.starts.filter(({ at }) => at > SECOND).map(({ at }) => at);
  expect(world.starts.length - probes.length).toBeLessThanOrEqual(20);
  expect(fullestWindow(probes, 2 * SECOND)).toBe(1);
});

test('a host that has refused part of a burst is left alone for the rest of that second', () => {
  let arrived = 0;
  const world = simulate({ random: seeded(1), respond: () => ({ ms: 2, status: arrived++ < 50 ? 200 : 429 }) });
  world.accept(upTo(250).map(() => ({})));
  world.runUntil(2 * SECOND);
  const later = world.starts.map(({ at }) => at).filter((at) => at > 100);
  expect(later[0]).toBeGreaterThan(850);
  expect(later[0]).toBeLessThan(1100);
});

test.each([
  [5, 1, 30],
  [50, 1, 30],
  [50, 1, 60],
  [50, 3, 30],
  [200, 1, 30],
])(
  'a host that allows %i a second is sent little more than that by %i deliverers, and is kept busy for %i s',
  (limit, deliverers, seconds) => {
    const count = limit * seconds;
    function countOftenTried(seed) {
      const used = new Map();
      const respond = (_row, now) => {
        const second = Math.floor(now / SECOND);
        used.set(second, (used.get(second) ?? 0) + 1);
        return { ms: 2, status: used.get(second) <= limit ? 200 : 429 };
      };
      const world = simulate({ random: seeded(seed), respond, deliverers });
      for (let batch = 0; batch < 10; batch++) world.accept(upTo(count / 10).map(() => ({})));
      world.runUntil((seconds * 4 * SECOND) / 3);
      expect(world.succeeded).toBe(count);
      const tries = new Map();
      for (const { row } of world.starts) tries.set(row, (tries.get(row) ?? 0) + 1);
      return [...tries.values()].filter((each) => each > 3).length;
    }
    // A share of 1% says little of a few requests, so a short run is repeated until there are 3,000.
    const runs = upTo(Math.ceil(3000 / count)).map((run) => countOftenTried(run + 1));
    expect(runs.reduce((sum, each) => sum + each)).toBeLessThanOrEqual((runs.length * count) / 100);
  },
);
