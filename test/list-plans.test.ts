import { readFilter } from '@sendwell/core/requests/filter';
import { listStatement } from '@sendwell/store/deliveries/list';
import { fill } from '../bench/fill.ts';
import { startSystem } from './support/system.ts';

let system, projectId;
beforeAll(async () => {
  system = await startSystem({ deliverers: 0 });
  const client = { call: async (_method, _path, request) => ({ id: await system.send(request) }) };
  await fill({ sql: system.sql, client }, { finished: 6000, future: 3000, held: 3000 });
  [{ id: projectId }] = await system.sql('SELECT id FROM project');
});
afterAll(() => system.close());

const discarded = (node) =>
  (node['Rows Removed by Filter'] ?? 0) + (node.Plans ?? []).reduce((sum, child) => sum + discarded(child), 0);

test.each([{}, { status: 'succeeded' }, { status: 'scheduled' }, { status: 'queued' }, { response_status: '200' }])(
  'a page of %j does not step over the newer rows of other statuses',
  async (filter) => {
    const { text, values } = listStatement({
      projectId,
      kind: 'request',
      filter: readFilter(filter),
      cutoff: new Date(0),
      limit: 11,
    });
    const [
      {
        'QUERY PLAN': [{ Plan }],
      },
    ] = await system.sql(`EXPLAIN (ANALYZE, FORMAT JSON) ${text}`, values);
    expect(discarded(Plan)).toBeLessThan(100);
  },
);
