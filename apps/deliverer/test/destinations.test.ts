import { Destinations } from '../src/dispatch/destinations.ts';
import { MAX_IDLE } from '../src/dispatch/registry.ts';

/** One attempt to the host, after which nothing uses it. */
function visit(destinations, host, now, status = 200) {
  const destination = destinations.acquire({ project_id: 'prj', origin: `https://${host}` });
  destinations.note(destination, { status }, false, now);
  destinations.release(destination, now);
  return destination;
}

test('of many idle destinations, only the latest are remembered', () => {
  const destinations = new Destinations();
  const all = Array.from({ length: MAX_IDLE + 1 }, (_, host) => visit(destinations, host, 0));
  expect(visit(destinations, MAX_IDLE, 1)).toBe(all[MAX_IDLE]);
  expect(visit(destinations, 0, 1)).not.toBe(all[0]);
});

test.each([false, true])(
  'one that is forgotten and used again is reported once (after a failed write: %s)',
  (failed) => {
    const destinations = new Destinations();
    const first = visit(destinations, 'a', 0);
    const taken = failed && destinations.takeReports(0);
    visit(destinations, 'b', 61_000);
    expect(visit(destinations, 'a', 61_000, 500)).not.toBe(first);
    if (taken) taken.restore();
    const { reports } = destinations.takeReports(61_000);
    expect(reports.filter(({ origin }) => origin === 'https://a')).toMatchObject([{ response_status: 500 }]);
  },
);

test('reports keep up with 3,000 new destinations a second', () => {
  const destinations = new Destinations();
  let reported;
  for (let second = 0; second < 40; second++) {
    for (let host = 0; host < 3000; host++) visit(destinations, `${second}.${host}`, second * 1000);
    reported = destinations.takeReports(second * 1000).reports.length;
  }
  expect(reported).toBeGreaterThan(2900);
});
