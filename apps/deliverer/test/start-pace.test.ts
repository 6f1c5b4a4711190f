import { Dispatcher } from '@sendwell/deliverer/dispatch/dispatcher';
import { StartPace } from '@sendwell/deliverer/dispatch/start-pace';

const claimsOf = (count, tenant, project_id = 'shop') =>
  Array.from({ length: count }, () => ({ reservation: { destination: { project_id, tenant } } }));

function turnsFor(pace, claims, now) {
  const turns = [];
  while (claims.length > 0) turns.push(pace.take(claims, now).length);
  return turns;
}

test('a tenant that is alone starts many in a turn, and few for a second after another has had work', () => {
  const pace = new StartPace();
  expect(turnsFor(pace, claimsOf(70, 'flood'), 0)).toEqual([32, 32, 6]);
  expect(turnsFor(pace, [...claimsOf(1, undefined, 'other'), ...claimsOf(20, 'flood')], 10)).toEqual([9, 8, 4]);
  expect(turnsFor(pace, claimsOf(20, 'flood'), 900)).toEqual([8, 8, 4]);
  expect(turnsFor(pace, claimsOf(40, 'flood'), 1010)).toEqual([32, 8]);
});

test('many tenants with a little work each fill their turns', () => {
  const claims = Array.from({ length: 16 }, (_, tenant) => claimsOf(4, `tenant-${tenant}`)).flat();
  expect(turnsFor(new StartPace(), claims, 0)).toEqual([32, 32]);
});

test("a lane whose claims have started is fetched from again while a flood's in the same fetch still wait", () => {
  const dispatcher = new Dispatcher(2500);
  const wake = (project_id) => dispatcher.wake({ project_id, queue: 'q', origin: 'http://a', priority: 0, due_at: 1 });
  const projectsOf = (fetches) => fetches.flatMap((each) => each.reservations.map(({ lane }) => lane.id.project_id));
  for (const project of ['flood', 'other']) wake(project);
  const [fetch] = dispatcher.takeFetches(0);
  const lanes = projectsOf([fetch]).map((project) => ({
    claims: Array.from({ length: project === 'flood' ? 5 : 1 }, () => ({ url: 'http://a/', payload: Buffer.alloc(0) })),
  }));
  const [, ...ofFlood] = dispatcher.fetched(fetch, { lanes }, 1);
  for (const project of ['flood', 'other']) wake(project);
  expect(dispatcher.takeFetches(2)).toEqual([]);

  dispatcher.releaseLanes(fetch, ofFlood, 3);
  expect(projectsOf(dispatcher.takeFetches(3))).toEqual(['other']);
  dispatcher.started(fetch, 4);
  expect(projectsOf(dispatcher.takeFetches(4))).toEqual(['flood']);
});
