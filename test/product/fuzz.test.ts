import { sealResponse } from '@sendwell/core/delivery/kept-response';
import { SCOPES } from '@sendwell/core/projects/scopes';
import { loadSettings } from '@sendwell/core/settings';
import { openStore } from '@sendwell/store/open';
import { Random } from '../../bench/chaos/random.ts';
import { Client } from '../../bench/client.ts';
import { operationsOfV1, operationsOfV2 } from '../support/fuzz-routes.ts';
import { InputMaker, toJson } from '../support/fuzz-values.ts';
import { seedRuns } from '../support/fuzz-workflows.ts';
import { rootJob, testCatalogue } from '../support/jobs.ts';
import { markFailed } from '../support/storage.ts';
import { startSystem } from '../support/system.ts';

const { FUZZ_SEED = '1', FUZZ_ROUNDS = '1' } = process.env;
/** Calls that look for accepted input, for each route in each round, until one is found. */
const SEARCH = 10;
const SPARE_ROUNDS = 30;
const KEY_OF_PROJECT = '/v1/admin/projects/{id}/keys/{key_id}';

/** By the path's segment before it, the prefix of the id that a path takes. */
const ID_PREFIXES = {
  requests: 'req',
  deliveries: 'req',
  endpoints: 'ep',
  sources: 'src',
  events: 'evt',
  jobs: 'job',
  projects: 'prj',
  keys: 'key',
  messages: 'msg',
  dlq: 'msg',
  retry: 'msg',
  schedules: 'sch',
};

const asText = (value) => (typeof value === 'string' ? value : (toJson(value) ?? ''));
// Percent signs pass as they are, so that bad escapes reach the server.
const inUrl = (value) => encodeURIComponent(asText(value).toWellFormed()).replaceAll('%25', '%');
const inHeader = (value) => Buffer.from(asText(value).replace(/\p{Cc}/gu, '')).toString('latin1');
const entriesOf = (value) => (typeof value === 'object' && value ? Object.entries(value) : []);

function toHttp({ path }, { parts, query, headers, body }) {
  const search = entriesOf(query).flatMap(([name, values]) =>
    [values].flat().map((value) => `${inUrl(name)}=${inUrl(value)}`),
  );
  const filled = path.replace(/\/([\w-]+)\/\{(\w+)\}|\{(url)\}/g, (_all, before, name, bare) => {
    const value = inUrl(parts?.[before ?? bare]);
    return `${before ? `/${before}/` : ''}${(name ?? bare) === 'url' ? value.replaceAll('%3A', ':').replaceAll('%2F', '/') : value}`;
  });
  const named = entriesOf(headers).filter(([name]) => /^[\w-]+$/.test(name));
  return [
    filled + (search.length > 0 ? `?${search.join('&')}` : ''),
    toJson(body),
    Object.fromEntries(named.map(([name, value]) => [name, inHeader(value)])),
  ];
}

// No deliverer runs, so nothing that the fuzzer makes up is ever sent anywhere.
test(`no input causes a 500 (FUZZ_SEED=${FUZZ_SEED})`, async () => {
  const system = await startSystem({ deliverers: 0 });
  const store = await openStore(loadSettings(system.env));
  const project = await system.project();
  const key = await system.key(project, SCOPES);
  const clients = { project: new Client(system.url, key.token), admin: new Client(system.url, system.admin.token) };
  const url = `${(await system.receiver()).url}/hook`;
  const maker = new InputMaker(new Random(FUZZ_SEED), url);
  const operations = [
    ...operationsOfV1((await system.get('/openapi.json').expect(200)).body),
    ...(await operationsOfV2({ store, settings: loadSettings(system.env) })),
  ];
  const accepted = new Map(operations.map((operation) => [operation, []]));
  const failures = new Map();
  const roundsLeft = new Map(operations.map((operation) => [operation, Number(FUZZ_ROUNDS)]));
  const neverAccepted = () => operations.filter((operation) => accepted.get(operation).length === 0);

  let failedRun;
  /** A project and one of its own keys, which two ids picked apart seldom are. */
  let owned;

  function partsFor({ path }) {
    const valueOf = (before, name) => {
      if (name === 'url') return url;
      if (path.startsWith('/v2/workflows/dlq')) return failedRun;
      if (path === KEY_OF_PROJECT) return owned[before];
      const prefix = path.startsWith('/v2/schedules') ? 'scd' : ID_PREFIXES[before];
      return prefix ? maker.known(prefix) : maker.pick(['1', 'nightly']);
    };
    const found = [...path.matchAll(/\/([\w-]+)\/\{(\w+)\}|\{(url)\}/g)];
    return Object.fromEntries(found.map(([, before, name, bare]) => [before ?? bare, valueOf(before, name ?? bare)]));
  }

  async function call(operation, input) {
    const [path, body, headers] = toHttp(operation, input);
    const client = clients[path.startsWith('/v1/admin') ? 'admin' : 'project'];
    const logged = system.logs.length;
    const { status, text } = await client.raw(operation.method, path, body, headers);
    if (status >= 500) {
      const cause = `${operation.method} ${operation.path}: ${system.logs[logged]?.error?.message ?? text}`;
      failures.set(
        cause,
        `${status} ${cause} <- ${JSON.stringify([path, headers, body])
          .replace(/(.)\1{30,}/gu, '$1…')
          .slice(0, 900)}`,
      );
    }
    if (status < 300) maker.learn(text.replaceAll(project.id, '').replaceAll(key.keyId, ''));
    return status < 300;
  }

  async function tryPlausible(operation) {
    const found = accepted.get(operation);
    const shape = found.length > 0 && !maker.oneIn(3) ? maker.pick(found).shape : maker.pick(operation.shapes);
    const input = maker.plausible(shape);
    if (await call(operation, { ...input, parts: partsFor(operation) })) found.push({ shape, input });
  }

  /** Makes what a route acts on, where the fuzzer's own calls cannot or seldom do. */
  async function seedFor({ method, path }) {
    if (/^\/v2\/(workflows|wait)\//.test(path)) failedRun = await seedRuns(system, project, url, method === 'POST');
    if (path === KEY_OF_PROJECT) owned = { projects: project.id, keys: (await system.key(project, SCOPES)).keyId };
    if (path.startsWith('/v1/alerts')) await project.put('/v1/alerts', { url }).expect(200);
    if (path.startsWith('/v1/event-types/')) await project.put('/v1/event-types/nightly', {}).expect(200);
    if (path.startsWith('/v1/jobs/')) maker.learn((await project.post('/v1/jobs', rootJob())).text);
    if (path.startsWith('/v1/sources/'))
      maker.learn((await project.post('/v1/sources', { key: 'nightly', scheme: 'github', secret: 's' })).text);
    if (path.startsWith('/v2/topics/'))
      await project.post('/v2/topics/nightly/endpoints', { endpoints: [{ url }] }).expect(200);
    if (path.endsWith('/response')) {
      const response = { status: 200, headers: {}, body: Buffer.from('kept'), truncated: false };
      await system.sql(`UPDATE record SET kept_response = $1 WHERE kind = 'request' AND project_id = $2`, [
        sealResponse(store.keyring, project.id, response),
        project.id,
      ]);
    }
  }

  try {
    for (let round = 0; round < Number(FUZZ_ROUNDS) + (neverAccepted().length > 0 ? SPARE_ROUNDS : 0); round++) {
      await project.put('/v1/operations', testCatalogue(url)).expect(200);
      // The fuzzer's own QStash schedules may all have ids of its choosing, which it does not learn.
      maker.learn((await project.post(`/v2/schedules/${url}`).set('Upstash-Cron', '@daily').expect(201)).text);
      for (const operation of maker.random.shuffled(operations)) {
        const found = accepted.get(operation);
        const takesInput = operation.method !== 'GET' || operation.path.includes('{');
        if (roundsLeft.get(operation) === 0) {
          // In a spare round, a route that has had its turns only makes things for the others to act on.
          if (operation.method === 'POST' && !operation.path.includes('{')) await tryPlausible(operation);
          continue;
        }
        await seedFor(operation);
        if (round % 3 === 0 && takesInput) await tryPlausible(operation);
        for (let tries = 0; tries < SEARCH && found.length === 0; tries++) await tryPlausible(operation);
        if (found.length === 0) continue;
        roundsLeft.set(operation, roundsLeft.get(operation) - 1);
        const { shape, input } = maker.pick(found);
        const whole = { ...input, parts: partsFor(operation) };
        for (const [part, value] of Object.entries(whole)) {
          const schema = shape.properties?.[part];
          // More calls where there are more fields to spoil.
          for (let left = entriesOf(schema?.properties ?? value).length; left > 0; left -= 4) {
            await call(operation, { ...whole, [part]: maker.spoiled(value, schema) });
          }
        }
      }
      // Some of the work fails, so that the routes for finished work have something to act on.
      const newest = await system.sql('SELECT max(id) AS id FROM work GROUP BY left(id, 3)');
      await markFailed(
        system,
        newest.map(({ id }) => id),
      );
    }
  } finally {
    await Promise.all([system.close(), store.close(), clients.project.close(), clients.admin.close()]);
  }

  expect([...failures.values()]).toEqual([]);
  // Input that is always refused at once would prove nothing about what lies behind it.
  expect(neverAccepted().map(({ method, path }) => `${method} ${path}`)).toEqual([]);
}, 900_000);

test('an object where a word belongs is refused', async () => {
  const system = await startSystem({ deliverers: 0 });
  const answer = await system.post('/v1/requests', { url: 'http://127.0.0.1/', method: { toString: 1 } });
  await system.close();
  expect(answer.body.error).toMatchObject({
    code: 'validation_error',
    details: { method: [expect.stringMatching(/^Must be one of/)] },
  });
});
