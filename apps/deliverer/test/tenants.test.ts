import { KB, MIB } from '@sendwell/core/bytes';
import { MINUTE, SECOND } from '@sendwell/core/time';
import { BYTE_BUDGET } from '@sendwell/deliverer/dispatch/capacity';
import { seeded, simulate, upTo } from './simulation.ts';

const SLOW = { ms: 20 * SECOND, status: 200 };
const HANGING = { ms: 30 * SECOND };
const REFUSING = { ms: 1 };
const FAST = { ms: 5, status: 200 };

/** A row for a tenant's endpoint, which says how that endpoint answers. */
const rowFor = (tenant, number, answer, more?) => {
  const lane = `endpoint/${tenant}-${number}`;
  return { tenant, queue: lane, origin: lane, answer, ...more };
};
const events = (count, tenant, endpoints, answer, more?) =>
  upTo(count * endpoints).map((n) => rowFor(tenant, n % endpoints, answer, more));
const start = (options?) => simulate({ random: seeded(1), respond: (row) => row.answer, ...options });
const waitOf = (row) => (row.startedAt ?? Infinity) - row.acceptedAt;

/** The longest wait of small and middling requests that come now and then, half of them to endpoints that are new. */
function longestWait(world, owners, seconds) {
  const rows = [];
  for (const tick of upTo(seconds)) {
    for (const [index, bytes] of [0, 30 * KB, 100 * KB].entries()) {
      const number = tick % 2 ? index : `${tick}-${index}`;
      rows.push(...world.accept(owners.map(({ tenant, ...rest }) => rowFor(tenant, number, FAST, { bytes, ...rest }))));
      world.runUntil(world.now + SECOND / 3);
    }
  }
  return Math.max(...rows.map(waitOf));
}

const NEIGHBOURS = [{ tenant: 'healthy' }, { project_id: 'other' }];

const NOISE = {
  'a slow tenant with events of 1 MB': () => events(10, 'slow', 100, SLOW, { bytes: MIB }),
  'a slow tenant with small events': () => events(60, 'slow', 100, SLOW),
  'a tenant whose endpoints hang': () => events(10, 'hangs', 100, HANGING, { bytes: MIB }),
  'a tenant whose endpoints refuse': () => events(3, 'refuses', 100, REFUSING),
  'a tenant with a flood': () => events(100, 'floods', 100, FAST, { bytes: 20 * KB }),
  '100 slow tenants with events of 1 MB': () => upTo(100).flatMap((n) => events(5, `s${n}`, 1, SLOW, { bytes: MIB })),
};

test.each(Object.keys(NOISE))('%s delays no other tenant or project', (name) => {
  const world = start();
  world.accept(NOISE[name]());
  expect(longestWait(world, NEIGHBOURS, 65)).toBeLessThan(25);
  expect(world.peakBytes).toBeLessThanOrEqual(BYTE_BUDGET);
});

test.each(upTo(Number(process.env.SIMULATION_SEEDS ?? 4)))(
  'whatever three tenants do, a fourth and another project are served at once (seed %i)',
  (seed) => {
    const random = seeded(seed + 1);
    const pick = (items) => items[Math.floor(random() * items.length)];
    const world = start({ random });
    for (const tenant of ['a', 'b', 'c']) {
      const [answer, endpoints] = [pick([SLOW, SLOW, HANGING, FAST]), pick([1, 10, 100])];
      const rows = events(3000 / endpoints, tenant, endpoints, answer, { bytes: pick([0, 100 * KB, MIB]) });
      world.at(random() * 10 * SECOND, () => world.accept(rows));
    }
    expect(longestWait(world, NEIGHBOURS, 65)).toBeLessThan(25);
  },
);

test.each([
  ['answer slowly', SLOW],
  ['hang', HANGING],
])('a project gains nothing from 3,000 tenants that %s', (_name, answer) => {
  const world = start();
  world.accept(upTo(3000).flatMap((n) => events(2, `t${n}`, 1, answer)));
  expect(longestWait(world, [{ project_id: 'other' }], 45)).toBeLessThan(25);
});

describe.each([
  ['a tenant with 100 endpoints', (n) => rowFor('wide', n % 100, FAST), { project_id: 'p' }],
  ['a project with 100 tenants', (n) => rowFor(`t${n % 100}`, 0, FAST), { project_id: 'other' }],
])('beside %s', (_name, rowOf, owner) => {
  test.each([
    ['slots', 200, 0],
    ['bytes', 2500, MIB],
  ])('one endpoint gets a ninth of scarce %s or more, and not a hundredth', (_scarce, slots, bytes) => {
    const world = start({ slots, respond: () => ({ ms: 100, status: 200 }) });
    const wide = world.accept(upTo(6000).map((n) => ({ ...rowOf(n), bytes })));
    const narrow = world.accept(events(3000, 'narrow', 1, FAST, { bytes, ...owner }));
    world.runUntil(3 * SECOND);
    const [ofWide, ofNarrow] = [wide, narrow].map((rows) => rows.filter((row) => row.startedAt).length);
    expect(ofWide).toBeGreaterThan(100);
    // An endpoint leaves room for its own tenant and project too, so it holds less than a whole one of those does.
    expect(ofNarrow).toBeGreaterThan((ofWide + ofNarrow) / 9);
  });

  test('new endpoints get every other turn', () => {
    const world = start({ slots: 2 });
    world.accept(upTo(100).map(rowOf));
    const narrow = world.accept(events(1, 'narrow', 5, FAST, owner));
    world.runUntil(MINUTE);
    expect(world.starts.findLastIndex(({ row }) => narrow.includes(row))).toBeLessThan(20);
  });
});

test("a tenant's new endpoint is not left out because others have filled the overflow", () => {
  const world = start({ slots: 10, maxUntried: 20 });
  world.accept(upTo(10).flatMap((n) => events(1, `a${n}`, 100, FAST)));
  world.runUntil(100);
  const [lone] = world.accept([rowFor('z', 0, FAST)]);
  world.runUntil(MINUTE);
  expect(waitOf(lone)).toBeLessThan(50);
});
