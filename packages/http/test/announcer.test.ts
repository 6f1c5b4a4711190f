import { Announcer } from '@sendwell/http/accept/announcer';
import { until } from '../../../test/support/until.ts';

const deliveries = (length) => Array.from({ length }, () => ({ payload: Buffer.alloc(100) }));
const lane = (project_id, due_at) => ({ project_id, queue: 'q', origin: 'https://example.com', priority: 0, due_at });

test("what follows a batch shares one later wake-up, and another project's goes at once", async () => {
  const published = [];
  const announcer = new Announcer(({ lanes }) => published.push(lanes));
  const announce = (project, at, count) =>
    announcer.announce(project, { lanes: [lane(project, at)] }, deliveries(count));
  for (const at of [1, 2, 3]) announce('busy', at, 100);
  for (const at of [4, 5]) announce('quiet', at, 1);
  expect(published).toEqual([[lane('busy', 1)], [lane('quiet', 4)], [lane('quiet', 5)]]);
  await until(() => published.length > 3);
  expect(published.slice(3)).toEqual([[lane('busy', 2)]]);
});
