import { Announcer } from '@sendwell/api/announcer';
import { until } from '../../../test/support/until.ts';

const deliveries = (length) => Array.from({ length }, () => ({ payload: Buffer.alloc(100) }));
const place = (project_id, due_at) => ({ project_id, queue: 'q', origin: 'https://example.com', priority: 0, due_at });

test("what follows a batch shares one later wake-up, and another project's goes at once", async () => {
  const published = [];
  const announcer = new Announcer(({ places }) => published.push(places));
  const announce = (project, at, count) =>
    announcer.announce(project, { places: [place(project, at)] }, deliveries(count));
  for (const at of [1, 2, 3]) announce('busy', at, 100);
  for (const at of [4, 5]) announce('quiet', at, 1);
  expect(published).toEqual([[place('busy', 1)], [place('quiet', 4)], [place('quiet', 5)]]);
  await until(() => published.length > 3);
  expect(published.slice(3)).toEqual([[place('busy', 2)]]);
});
