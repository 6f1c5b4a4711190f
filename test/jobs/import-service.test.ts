import { Sendwell } from '@sendwell/sdk/index';
import supertest from 'supertest';
import { startImportService } from '../../examples/import-service/service.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const lines = [];
let system, service;
beforeAll(async () => {
  system = await startSystem();
  service = await startImportService(new Sendwell({ url: system.url, apiKey: system.token }), (line) =>
    lines.push(line),
  );
});
afterAll(async () => {
  service?.close();
  await system.close();
});

test('the example runs a chain of three steps, one of which fails twice', async () => {
  const { body } = await supertest(service.url).post('/imports').type('text').send('a\nb\n').expect(202);
  const [notify, index, parse] = await until(async () => {
    const { items } = (await system.get(`/v1/jobs?original_request_id=${body.chain}&status=succeeded`)).body.data;
    return items.length === 3 && items;
  });
  expect(parse).toMatchObject({ operation_id: 'parseFile', parent_job_id: null, attempt: 1 });
  expect(index).toMatchObject({ operation_id: 'indexRows', parent_job_id: parse.id, attempt: 3 });
  expect(notify).toMatchObject({ operation_id: 'notifyUser', parent_job_id: index.id, authority: parse.authority });
  expect(lines).toEqual([
    'parseFile: 2 rows',
    'indexRows: attempt 1 fails',
    'indexRows: attempt 2 fails',
    'indexRows: attempt 3 succeeds',
    'notifyUser: told demo-user of 2 rows',
  ]);
});

test('its background steps refuse a call with no assertion', () =>
  supertest(service.url).post('/imports/1/notify').send({ count: 1 }).expect(401));
