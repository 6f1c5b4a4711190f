// Whoever chooses where stored content goes can read it there.
import { SCOPES } from '@sendwell/core/projects/scopes';
import { dataOf, endpointProject } from '../support/endpoints.ts';
import { inlined } from '../support/openapi.ts';
import { startSystem } from '../support/system.ts';
import { until } from '../support/until.ts';

const [BODY, HEADER, RESPONSE] = ['planted-body', 'planted-head', 'planted-resp'];
const timing = { type: 'interval', every_seconds: 3600 };

let system;
beforeAll(async () => (system = await startSystem()));
afterAll(() => system.close());

const drained = (project) =>
  until(async () => {
    const due = `SELECT FROM work WHERE project_id = $1 AND due_at < now() + interval '1 minute'`;
    return (await system.sql(due, [project.id])).length === 0;
  });

/** A project whose requests, events and schedules hold secrets, and have failed at a partner that answers with one. */
async function plant() {
  const project = await endpointProject(system);
  const partner = await system.receiver(() => ({ status: 400, body: RESPONSE }));
  const headers = { 'X-Token': HEADER };
  const settings = { url: partner.url, key: 'crm', tenant: 'acme', event_types: ['a'], max_attempts: 1 };
  const endpoint = await project.endpoint(settings);
  async function send() {
    // The key's endpoint may be gone by now.
    await project.post('/v1/events', { type: 'invoice.paid', tenant: 'acme', data: BODY });
    await project.post('/v1/events', { type: 'a', tenant: 'acme', data: BODY });
    const targets = [{ url: partner.url }, { endpoint: 'crm' }];
    const sent = await Promise.all(
      targets.map((to) => project.post('/v1/requests', { ...to, headers, raw_body: BODY })),
    );
    await drained(project);
    return sent.map(({ body }) => body.data?.id);
  }
  const schedule = await dataOf(
    project.post('/v1/schedules', { name: 'n', key: 'digest', timing, request: { url: partner.url, headers } }),
  );
  return { project, partner, endpoint, schedule, requests: await send(), send };
}

test.concurrent('each set of scopes may choose where payloads go if it has payloads, or all the others', async () => {
  const { project, partner, requests } = await plant();
  const sets = Array.from({ length: 16 }, (_, bits) => SCOPES.filter((_scope, index) => bits & (1 << index)));
  for (const scopes of sets.filter((set) => set.includes('manage'))) {
    const key = await system.key(project, scopes);
    const { id } = await project.endpoint({ url: partner.url, tenant: 'other' });
    const url = `${partner.url}/${scopes.join('-')}`;
    const calls = await Promise.all([
      key.post(`/v1/requests/${requests[0]}/replay`, { url }),
      key.post('/v1/endpoints', { url }),
      ...[{ url }, { key: id.slice(3) }, { event_types: ['*'] }].map((patch) =>
        key.patch(`/v1/endpoints/${id}`, patch),
      ),
      key.post('/v1/tenants/acme/portal'),
      key.patch('/v1/schedules/digest', { request: { url } }),
    ]);
    const isAllowed = scopes.includes('payloads') || scopes.length === 3;
    expect([scopes, calls.map(({ status }) => (status < 300 ? 'done' : status))]).toEqual([
      scopes,
      calls.map(() => (isAllowed ? 'done' : 403)),
    ]);
  }
});

test.concurrent('a key with read and manage still does all that redirects nothing', async () => {
  const { project, partner, requests } = await plant();
  const staff = await system.key(project, ['read', 'manage']);
  await staff.post(`/v1/requests/${requests[1]}/replay`).expect(201);
  await staff
    .patch('/v1/endpoints/crm', { url: partner.url, parallelism: 2, headers: { A: 'b' }, event_types: [] })
    .expect(200);
  await staff.patch('/v1/schedules/digest', { request: { url: `${partner.url}/v2`, headers: { A: 'b' } } }).expect(200);
});

/** The paths of the fields in a schema that hold a URL. */
const urlFields = (schema, path = []) => [
  ...(String(path.at(-1)).endsWith('url') ? [path] : []),
  ...[...(schema.anyOf ?? []), ...(schema.oneOf ?? [])].flatMap((each) => urlFields(each, path)),
  ...Object.entries(schema.properties ?? {}).flatMap(([name, each]) => urlFields(each, [...path, name])),
  ...(schema.items ? urlFields(schema.items, [...path, 0]) : []),
];

const withField = (body, [name, ...rest], value) =>
  name === undefined
    ? value
    : Object.assign(name === 0 ? [] : { ...body }, { [name]: withField(body?.[name], rest, value) });

/** An operation's example, and an empty body, with each of their URLs in turn leading to `url`. */
function bodiesOf({ requestBody }, url) {
  const { schema = {}, example = {} } = requestBody?.content['application/json'] ?? {};
  const own = JSON.parse(JSON.stringify(example).replaceAll(/https:[^"]+/g, url));
  const fields = [...new Set(urlFields(schema).map((path) => JSON.stringify(path)))].map((path) => JSON.parse(path));
  return [own, ...fields.flatMap((path) => [withField(own, path, url), withField({}, path, url)])];
}

// The routes come from the OpenAPI document, so a new one is walked without a word here.
test.concurrent.each([
  [
    ['read', 'manage'],
    [BODY, HEADER],
  ],
  [
    ['send', 'manage'],
    [BODY, HEADER],
  ],
  [
    ['send', 'read'],
    [BODY, HEADER, RESPONSE],
  ],
])('no write lets a key with %j get %j out', async (scopes, secrets) => {
  const { project, endpoint, schedule, requests, send } = await plant();
  const thief = await system.receiver();
  const key = await system.key(project, scopes);
  const ids = { requests, deliveries: requests, endpoints: [endpoint.id], schedules: [schedule.id], tenants: ['acme'] };
  const answers = [];
  for (const [path, methods] of Object.entries(inlined((await system.get('/openapi.json')).body).paths)) {
    // These would only take away what there is to get out.
    if (/^\/v1\/(admin|send)\/|\/(cancel|pause)$/.test(path)) continue;
    for (const method of ['post', 'put', 'patch'].filter((each) => methods[each])) {
      const bodies = bodiesOf(methods[method], thief.url);
      if (path === '/v1/requests')
        bodies.push(
          ...[true, false].map((keep_response) => ({ endpoint: 'crm', keep_response, callback_url: thief.url })),
        );
      if (path === '/v1/endpoints') bodies.push({ url: thief.url, tenant: 'acme', event_types: ['*'] });
      for (const id of ids[path.split('/')[2]] ?? ['x'])
        answers.push(...(await Promise.all(bodies.map((body) => key[method](path.replace(/\{\w+\}/, id), body)))));
    }
  }
  await project.post('/v1/requests/replay', { all: true }).expect(200);
  await project.post(`/v1/schedules/${schedule.id}/trigger`).expect(201);
  await send();

  expect(answers.filter(({ status }) => status >= 500)).toEqual([]);
  expect(thief.arrivals.length).toBeGreaterThan(0);
  const seen = [...answers, ...thief.arrivals].map(({ text, headers }) => text + JSON.stringify(headers)).join();
  expect([...secrets, '#token='].filter((secret) => seen.includes(secret) || seen.includes(btoa(secret)))).toEqual([]);
});

test.concurrent("a key that only sends cannot have an endpoint's response sent to its callback", async () => {
  const { project } = await plant();
  const own = await system.receiver();
  const sender = await system.key(project, ['send']);
  const request = { endpoint: 'crm', method: 'GET', callback_url: own.url };
  await sender.post('/v1/requests', { ...request, keep_response: true }).expect(403, /manage or payloads/);
  await project.patch('/v1/endpoints/crm', { keep_response: true }).expect(200);
  await sender.post('/v1/requests/batch', { requests: [request] }).expect(403);

  await sender.send({ ...request, keep_response: false });
  const [hidden] = await own.received(1);
  expect(JSON.parse(hidden.text).last_attempt).toMatchObject({
    response_status_code: 400,
    response_excerpt: '[REDACTED]',
  });
  await project.send(request);
  const [, shown] = await own.received(2);
  expect(JSON.parse(shown.text)).toMatchObject({
    last_attempt: { response_excerpt: RESPONSE },
    response: { body_base64: btoa(RESPONSE) },
  });
});

test.concurrent("a bulk replay's new headers go only to the destination that its filter names", async () => {
  const { project, partner } = await plant();
  const moved = await system.receiver();
  await project.patch('/v1/endpoints/crm', { url: moved.url }).expect(200);
  const replay = (filter, token) =>
    dataOf(project.post('/v1/requests/replay', { filter, headers: { Authorization: token } }));
  expect(await replay({ host: new URL(partner.url).host }, 'for the old')).toMatchObject({ count: 1, skipped: 2 });
  await drained(project);
  expect(partner.arrivals.at(-1).headers.authorization).toBe('for the old');
  expect(moved.arrivals).toEqual([]);

  expect(await replay({ endpoint_id: 'crm' }, 'for the new')).toMatchObject({ count: 2 });
  expect((await moved.received(2)).map(({ headers }) => headers.authorization)).toEqual(['for the new', 'for the new']);
});
