import { dataOf } from '../support/endpoints.ts';
import { until } from '../support/until.ts';
import { stepsOf, useWorkflows } from '../support/workflow.ts';

const setUp = useWorkflows();

/** A run that waits for a call of its webhook, whose URL is also in the result of a step. */
async function waitingRun() {
  const parts = await setUp();
  const { system, project, serve, trigger, logOf } = parts;
  let hook;
  const name = await trigger(
    serve(async (context) => {
      hook = await context.createWebhook('create');
      await context.run('share', () => `?notify=${encodeURIComponent(hook.webhookUrl)}`);
      await context.waitForWebhook('wait', hook, '1h');
    }),
  );
  await until(async () => stepsOf(await logOf(name)).some((step) => step.stepName === 'wait'));
  const [{ id }] = await system.sql('SELECT id FROM workflow_run WHERE name = $1', [name]);

  /** Reads the run in each way that there is. */
  async function readWith(key) {
    const login = await key.post('/admin/login').expect(200);
    const inConsole = key.get(`/admin/api/projects/${project.id}/runs/${id}`).unset('Authorization');
    return Promise.all([
      inConsole.set('Cookie', login.headers['set-cookie']).expect(200),
      key.get(`/v2/workflows/logs?workflowRunId=${name}`).expect(200),
      key.get(`/v2/workflows/runs/${name}`),
    ]);
  }
  return { ...parts, id, name, hook, readWith };
}

test("a webhook's id is shown only to keys that may notify its run", async () => {
  const { system, project, hook, readWith } = await waitingRun();
  for (const scopes of [['read'], ['read', 'payloads']]) {
    const [inConsole, log, journal] = await readWith(await system.key(project, scopes));
    expect(inConsole.text + log.text).not.toContain(hook.eventId);
    expect(log.text.includes('?notify=')).toBe(scopes.includes('payloads'));
    expect(journal.status).toBe(403);
  }
  const [inConsole, log, journal] = await readWith(await system.key(project, ['send', 'read', 'payloads']));
  for (const { text } of [inConsole, log]) expect(text).toContain(hook.webhookUrl);
  expect(journal.status).toBe(200);
});

test("reading a run's payload and results is listed in the audit, once for a page that reads them again", async () => {
  const { system, project, id, name, readWith } = await waitingRun();
  const [reader, staff] = [await system.key(project, ['read']), await system.key(project, ['read', 'manage'])];
  for (const key of [reader, staff, staff]) await readWith(key);
  const auditOf = async ({ keyId }) => (await dataOf(project.get(`/v1/audit?actor_id=${keyId}`))).items;
  expect(await auditOf(reader)).toEqual([]);
  expect((await auditOf(staff)).toSorted((a, b) => a.path.localeCompare(b.path))).toMatchObject([
    { action: 'getRun', resource_id: id },
    { path: '/v2/workflows/logs', details: { filter: { workflowRunId: name } } },
    { path: `/v2/workflows/runs/${name}`, resource_id: name },
  ]);
});
