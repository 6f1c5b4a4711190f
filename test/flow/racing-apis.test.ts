// Writers decide without locks, so these make several apis decide on the same rows at once.
import { clientFor } from '../support/client.ts';
import { startSystem } from '../support/system.ts';

const URL = 'http://127.0.0.1:9/';

let system, apis;
beforeAll(async () => {
  system = await startSystem({ deliverers: 0 });
  apis = [system.api, await system.addApi(), await system.addApi()];
});
afterAll(() => system.close());

/** Makes the same ten calls, one after the other, through every api at once. Gives the responses by call. */
async function race(project, call) {
  const rounds = [];
  for (let n = 0; n < 10; n++)
    rounds.push(await Promise.all(apis.map(({ url }, index) => call(clientFor(url, project.token), n, index))));
  return rounds;
}
const countOf = async (table, { id }) => (await system.sql(`SELECT FROM ${table} WHERE project_id = $1`, [id])).length;

test('one of the apis takes a dedupe key, and the others lose none of their options', async () => {
  const project = await system.project();
  const options = [{ priority: 5 }, { max_attempts: 3 }, { timeout_seconds: 7 }];
  const rounds = await race(project, (client, n, index) =>
    client.post('/v1/requests', { url: URL, delay: '1d', dedupe_key: `key-${n}`, ...options[index] }),
  );
  for (const responses of rounds) {
    expect(responses.map(({ status }) => status).sort()).toEqual([200, 200, 201]);
    expect(new Set(responses.map(({ body }) => body.data.id)).size).toBe(1);
  }
  const stored = await system.sql('SELECT priority, max_attempts, timeout_ms FROM record WHERE project_id = $1', [
    project.id,
  ]);
  expect(stored).toEqual(Array(10).fill({ priority: 5, max_attempts: 3, timeout_ms: 7000 }));
});

test("one of the apis takes a message's deduplication id", async () => {
  const project = await system.project();
  const rounds = await race(project, (client, n) =>
    client.post(`/v2/publish/${URL}`, {}).set('Upstash-Deduplication-Id', `id-${n}`),
  );
  for (const responses of rounds) expect(new Set(responses.map(({ body }) => body.messageId)).size).toBe(1);
  expect(await countOf('work', project)).toBe(10);
});

test('one of the apis starts the run of a name, and one records its step', async () => {
  const project = await system.project();
  const ofRun = (call, n) => call.set('Upstash-Workflow-RunId', `wfr_${n}`).expect(201);
  await race(project, (client, n) => ofRun(client.post(`/v2/trigger/${URL}`, {}), n));
  expect([await countOf('workflow_run', project), await countOf('work', project)]).toEqual([10, 10]);

  const step = { stepId: 1, stepName: 'one', stepType: 'Run', out: '1', concurrent: 1 };
  const rounds = await race(project, (client, n) => ofRun(client.post(`/v2/publish/${URL}`, step), n));
  for (const responses of rounds) expect(responses.filter(({ body }) => !body.deduplicated)).toHaveLength(1);
  expect(await countOf('work', project)).toBe(20);
});
